CREATE INDEX jobs_kept_by_agents ON jobs (key) WHERE state IN ('enabled', 'disabled') AND created_by != 'person';

-- The prompt and folder that a guarded job had before an agent changed them, as in jobs.content.
CREATE TABLE former_contents (content INTEGER NOT NULL, job_key INTEGER NOT NULL, PRIMARY KEY (content, job_key)) WITHOUT ROWID;

-- Long answers are cut short once a job's have passed retention-size. See store/answers.py.
CREATE INDEX runs_long_answers ON runs (job_key, position, length(CAST(final_text AS BLOB)))
    WHERE length(final_text) > 400;
-- Never less than the true sum, which is worked out when this passes the limit.
CREATE TABLE answer_sizes (job_key INTEGER PRIMARY KEY, bytes INTEGER NOT NULL);
INSERT INTO answer_sizes SELECT job_key, sum(length(CAST(final_text AS BLOB))) FROM runs
    WHERE length(final_text) > 400 GROUP BY job_key;
CREATE TRIGGER answer_added AFTER INSERT ON runs WHEN length(new.final_text) > 400 BEGIN
    INSERT INTO answer_sizes VALUES (new.job_key, length(CAST(new.final_text AS BLOB)))
    ON CONFLICT (job_key) DO UPDATE SET bytes = bytes + excluded.bytes;
END;
CREATE TRIGGER answer_changed AFTER UPDATE OF final_text ON runs
WHEN length(new.final_text) > 400 AND new.final_text IS NOT old.final_text BEGIN
    INSERT INTO answer_sizes VALUES (new.job_key, length(CAST(new.final_text AS BLOB)))
    ON CONFLICT (job_key) DO UPDATE SET bytes = bytes + excluded.bytes;
END;
