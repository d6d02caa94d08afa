-- Format 2 only adds, since a runner of format 1 may still be writing. See engine/upgrade.py.

-- What jobs owe. An item that has ended stays only while it can be retried, or its key must be remembered.
CREATE TABLE items (
    position INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    job_key INTEGER NOT NULL,
    job_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    since INTEGER NOT NULL,
    run_id TEXT NOT NULL,
    state TEXT NOT NULL,
    folder TEXT NOT NULL,
    asked INTEGER NOT NULL,
    listed INTEGER NOT NULL,
    wait TEXT NOT NULL,
    not_before INTEGER NOT NULL,
    held_by TEXT,
    body TEXT NOT NULL -- JSON
);
-- This is what makes a slot or an event owed once.
CREATE UNIQUE INDEX items_claim ON items (job_key, kind, key);
CREATE INDEX items_run ON items (run_id);
CREATE INDEX items_of_job ON items (job_key, state, folder, asked, position);
CREATE INDEX items_due ON items (not_before) WHERE state IN ('owed', 'starting') AND wait != 'place';
CREATE INDEX items_in_line ON items (position) WHERE state = 'owed' AND wait = 'place';
CREATE INDEX items_state ON items (state, since);
CREATE INDEX items_listed ON items (job_id, position) WHERE state = 'owed' AND listed;

CREATE TABLE streaks (
    job_key INTEGER NOT NULL,
    folder TEXT NOT NULL,
    failures INTEGER NOT NULL,
    rest_until INTEGER NOT NULL,
    PRIMARY KEY (job_key, folder)
) WITHOUT ROWID;

ALTER TABLE inbox ADD COLUMN folder TEXT NOT NULL DEFAULT '';
CREATE INDEX inbox_failing ON inbox (job_key) WHERE attention AND kind = 'failure';
UPDATE inbox SET attention = 0 WHERE kind IN ('failure', 'missed') AND EXISTS (
    SELECT 1 FROM runs WHERE runs.job_id = inbox.job_id AND runs.job_key = inbox.job_key
    AND position > inbox.at AND status = 'ok' AND trigger != 'reply'
);

-- A dispatcher of format 1 ends once it finds this format, so another has to take over.
INSERT INTO facts SELECT 'upgraded', '1' WHERE EXISTS (SELECT 1 FROM jobs);

-- Set once `apply --prune` has deleted the job because its file was gone.
ALTER TABLE sources ADD COLUMN pruned INTEGER NOT NULL DEFAULT 0;
