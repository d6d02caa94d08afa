"""What jobs owe: claim it, admit it, launch its run, close that, and recover it after a crash."""

HORIZON = 70_000
"""How far ahead a dispatcher looks. Cron starts a second or two into the minute, after most slots."""
