"""The forms for a job and a profile."""
