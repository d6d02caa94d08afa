-- The parts of a notice that are not cut to fit a service. See model/message.py.
ALTER TABLE messages ADD COLUMN ending TEXT NOT NULL DEFAULT '';
ALTER TABLE messages ADD COLUMN rest TEXT NOT NULL DEFAULT '';
ALTER TABLE messages ADD COLUMN record TEXT; -- JSON

-- The person's proxy and certificates, as the newest enabled job that has any saw them. See notify/network.py.
INSERT INTO facts SELECT 'network', json_group_object(variable.key, variable.value)
    FROM jobs, json_each(jobs.context) AS variable
    WHERE jobs.state = 'enabled' AND upper(variable.key) IN (
        'HTTP_PROXY', 'HTTPS_PROXY', 'ALL_PROXY', 'NO_PROXY',
        'REQUESTS_CA_BUNDLE', 'CURL_CA_BUNDLE', 'SSL_CERT_FILE', 'SSL_CERT_DIR', 'NODE_EXTRA_CA_CERTS'
    ) GROUP BY jobs.key ORDER BY jobs.key DESC LIMIT 1;

-- The first overview counts from a day ago, and not from the start of a long history. See store/overview.py.
INSERT INTO facts SELECT 'looked', printf('%d %d %d %d', ago, ago, ago, ago)
    FROM (SELECT strftime('%s', 'now', '-1 day') * 1000 AS ago);
