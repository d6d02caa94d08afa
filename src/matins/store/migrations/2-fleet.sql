-- The queues' jobs that this machine made, whose results go to its inbox. See fleet/results.py.
CREATE TABLE fleet_made (
    job_key INTEGER PRIMARY KEY,
    since INTEGER NOT NULL, -- A run that ended before this is no news.
    through INTEGER NOT NULL DEFAULT 0 -- When the newest run in the inbox ended.
);
-- Format 1 names no maker. But a job has a context only on the machine that gave it its options.
INSERT INTO fleet_made (job_key, since) SELECT key, strftime('%s', 'now') * 1000
    FROM jobs WHERE queue IS NOT NULL AND context != '{}';

-- Each record of those jobs that has reached this machine.
CREATE TABLE fleet_results (
    run_id TEXT PRIMARY KEY,
    job_key INTEGER NOT NULL,
    ok INTEGER NOT NULL,
    filed INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
CREATE INDEX fleet_results_unfiled ON fleet_results (job_key) WHERE NOT filed;
