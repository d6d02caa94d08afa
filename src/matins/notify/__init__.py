"""Who hears of a finished run.

Deciding happens inside the transaction that records the run, so a crash can neither lose a message nor
double it. Sending happens later and elsewhere, so it cannot change the run.
"""
