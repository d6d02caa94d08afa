"""A `matins serve` of 0.1.0 starts itself anew once this file has changed, and never if it is gone."""
