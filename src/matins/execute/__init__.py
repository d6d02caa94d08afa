"""The steps of one run: gate, workspace, agent and check, with their processes and the transcript."""
