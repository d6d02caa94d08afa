"""Showing a transcript of any size. Textual has no widget that can do so without reading it whole."""
