"""Other tools' folders. One module reads each tool's, and `importer` takes what they found into the store."""

TOOLS = {"pi-tick": "pi_tick", "tide": "tide"}
"""Each tool's reader."""
