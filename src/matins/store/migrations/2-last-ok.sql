-- Each run is told when its job last ended ok in that folder, however many runs have failed or been skipped since.
CREATE INDEX runs_ok ON runs (job_key, coalesce(json_extract(details, '$.folder'), ''), position)
    WHERE status = 'ok' AND trigger != 'reply';
