"""From a run's worktree to a merged change.

`work` takes a run through its worktree. `merging`, `closing` and `pull_request` carry out what is decided.
"""
