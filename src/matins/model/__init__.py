"""Typed records and pure decisions. Nothing here reads the store or starts a process."""
