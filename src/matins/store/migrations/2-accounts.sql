-- The newest reading of each window of a subscription.
CREATE TABLE readings (
    account TEXT NOT NULL,
    model TEXT NOT NULL,
    window TEXT NOT NULL,
    used REAL NOT NULL,
    resets_at INTEGER NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (account, model, window)
) WITHOUT ROWID;

-- The jobs that have run into a hold, so that its probes take turns. The rowid gives their order.
CREATE TABLE hold_turns (hold TEXT NOT NULL, job_id TEXT NOT NULL, UNIQUE (hold, job_id));
