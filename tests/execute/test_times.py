import re

from matins.store import jobs, runs


def test_a_gate_gets_the_start_of_the_last_ok_run(matins):
    matins.shell("a", "test ! -e broken", "--gate", 'echo "[$MATINS_LAST_OK_AT]" >> seen')
    [first] = matins.json("run", "a")
    (matins.folder / "broken").touch()
    matins("run", "a", status=1)
    matins("run", "a", status=1)
    assert (matins.folder / "seen").read_text().split() == ["[]", *[f"[{first['startedAt']}]"] * 2]


def test_fridays_slot_that_is_caught_up_on_tuesday_is_told_both_days_in_its_own_zone(matins, server):
    flags = [*matins.use("pi", server).flags, "--tz", "Pacific/Auckland", "--late", "6d", "--enable"]
    matins("add", "a", "--prompt", "Go.", "--when", "fridays at 09:00", *flags, at="2030-01-02T12:00:00Z")
    matins("run", "a", at="2030-01-02T13:00:00Z")
    assert "No earlier run" in server.requests[0].text
    matins("tick", at="2030-01-07T20:00:00Z")
    told = server.wait_for(2).text
    assert re.search(r"It is now Tuesday 2030-01-08T09:0\d:\d\d\+13:00", told)
    assert re.search(r"was due on Friday 2030-01-04T09:\d\d:\d\d\+13:00", told)
    assert re.search(r"ended ok began on Thursday 2030-01-03T02:0\d:\d\d\+13:00", told)


def test_the_last_ok_run_is_found_by_an_index_of_ok_runs_alone(matins, store):
    matins.shell("a", "true")
    job, asked = jobs.by_name(store, "a"), []
    store.db.set_trace_callback(asked.append)
    runs.last_ok(store, job)
    store.db.set_trace_callback(None)
    [step] = store.db.execute(f"EXPLAIN QUERY PLAN {asked[0]}").fetchall()
    assert "INDEX runs_ok (job_key=? AND <expr>=?)" in step[-1]
