-- The columns are the fields of model.proposal.Proposal, in order.
CREATE TABLE proposals (
    id TEXT PRIMARY KEY,
    job_key INTEGER NOT NULL,
    job_id TEXT NOT NULL,
    folder TEXT NOT NULL,
    branch TEXT NOT NULL,
    state TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    run_id TEXT NOT NULL,
    base TEXT NOT NULL,
    base_commit TEXT NOT NULL,
    remote TEXT,
    target TEXT,
    tip TEXT,
    title TEXT NOT NULL DEFAULT '',
    diffstat TEXT,
    check_result TEXT,
    working TEXT,
    continued INTEGER NOT NULL DEFAULT 0,
    private INTEGER NOT NULL DEFAULT 0,
    touched INTEGER NOT NULL DEFAULT 0,
    unvetted INTEGER NOT NULL DEFAULT 0,
    conflict TEXT,
    pushed_as TEXT,
    pr TEXT,
    closed_at INTEGER,
    because TEXT,
    untold INTEGER NOT NULL DEFAULT 0,
    unpushed INTEGER NOT NULL DEFAULT 0,
    archived INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX proposals_open ON proposals (job_key) WHERE state = 'open';
CREATE INDEX proposals_branch ON proposals (branch);
CREATE INDEX proposals_untold ON proposals (job_key) WHERE untold;
CREATE INDEX proposals_unpushed ON proposals (target) WHERE unpushed;
CREATE INDEX proposals_archived ON proposals (closed_at) WHERE archived AND NOT touched;

-- The branch that was checked out when a job was given its folder. It is the base where there is no remote.
CREATE TABLE first_branches (
    job_key INTEGER NOT NULL,
    folder TEXT NOT NULL,
    branch TEXT NOT NULL,
    PRIMARY KEY (job_key, folder)
) WITHOUT ROWID;

-- Format 1 started each branch from the person's HEAD, so each may hold private work.
INSERT OR IGNORE INTO proposals (
    id, job_key, job_id, folder, branch, state, created_at, run_id, base, base_commit, diffstat, check_result,
    working, private
)
SELECT
    substr(id, -8), job_key, job_id, json_extract(details, '$.worktree.repository'),
    json_extract(details, '$.worktree.branch'), 'open', max(position), id,
    substr(json_extract(details, '$.worktree.base'), 1, 12), json_extract(details, '$.worktree.base'),
    json_extract(details, '$.worktree.diffstat'), CASE reason WHEN 'check' THEN 'failed' END,
    CASE status WHEN 'running' THEN id END, 1
FROM runs
WHERE details LIKE '%"worktree"%' AND json_extract(details, '$.worktree.branch') LIKE 'matins/%'
    AND json_extract(details, '$.queue') IS NULL AND json_extract(details, '$.worker') IS NULL
GROUP BY json_extract(details, '$.worktree.branch');
