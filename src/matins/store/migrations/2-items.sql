-- Format 2 only adds, since a runner of format 1 may still be writing. See engine/upgrade.py.

-- What jobs owe. An item that has ended stays only while it can be retried.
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
-- With runs_claim, this is what makes a slot owed once.
CREATE UNIQUE INDEX items_claim ON items (job_key, key) WHERE kind = 'slot';
CREATE INDEX items_run ON items (run_id);
CREATE INDEX items_of_job ON items (job_key, state);
CREATE INDEX items_in_order ON items (job_key, folder, position)
    WHERE state = 'owed' AND asked = 0 AND wait NOT IN ('unchanged', 'backfill');
CREATE INDEX items_slot ON items (job_key, folder) WHERE kind = 'slot' AND state = 'owed';
CREATE INDEX items_asked ON items (job_key) WHERE state = 'owed' AND asked;
CREATE INDEX items_apart ON items (job_key) WHERE state = 'owed' AND wait IN ('unchanged', 'backfill');
CREATE INDEX items_due ON items (not_before) WHERE state IN ('owed', 'starting') AND wait != 'place';
CREATE INDEX items_in_line ON items (position) WHERE state = 'owed' AND wait = 'place';
CREATE INDEX items_ended_slots ON items (job_key, folder)
    WHERE state IN ('failed', 'dropped') AND kind IN ('slot', 'manual');
CREATE INDEX items_state ON items (state, since);
CREATE INDEX items_listed ON items (job_id, position) WHERE state = 'owed' AND listed;

-- What a job has taken in. `each_tick` is set while every tick is to look at its source.
CREATE TABLE intakes (job_key INTEGER PRIMARY KEY, each_tick INTEGER NOT NULL, body TEXT NOT NULL);
CREATE INDEX intakes_each_tick ON intakes (job_key) WHERE each_tick;
-- This is what makes an event or an input's key owed once.
CREATE TABLE seen (job_key INTEGER NOT NULL, digest INTEGER NOT NULL, PRIMARY KEY (job_key, digest)) WITHOUT ROWID;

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
