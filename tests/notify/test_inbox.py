from matins.clock import DAY
from matins.model.run import Run
from matins.notify import inbox
from matins.service import overview
from matins.store import runs


def titles(night, **options):
    return [(entry.title, entry.repeats) for entry in inbox.entries(night.store, **options)]


def test_failures_come_first_and_repeats_share_an_entry(night):
    first, second = night.job("first"), night.job("second")
    night.record(first, final_text="a")
    for _ in range(3):
        night.record(first, "failed", "timeout")
    for _ in range(2):
        night.record(second, final_text="b", agent="shell")
    assert titles(night) == [("first failed: timeout", 3), ("second", 2), ("first", 1)]
    assert inbox.unread(night.store) == (3, 1)
    assert titles(night, name="second") == [("second", 2)]


def test_old_answers_are_counted_and_not_kept(night):
    job = night.job()
    for number in range(50):
        night.record(job, final_text=str(number))
    entries = inbox.entries(night.store)
    assert [entry.text for entry in entries] == [str(number) for number in range(49, 29, -1)]
    assert sum(entry.repeats for entry in entries) == 50


def test_a_failure_that_arrives_while_one_is_read_stays_unread(night):
    job = night.job()
    night.record(job, "failed", "agent")
    (seen,) = inbox.entries(night.store)
    newer = night.record(job, "failed", "agent")
    inbox.mark_read(night.store, [seen.id], night.now)
    assert [entry.run_id for entry in inbox.entries(night.store)] == [newer.id]


def test_a_run_that_was_seen_is_read_and_later_forgotten(night):
    job = night.job()
    inbox.run_seen(night.store, night.record(job, "failed", "agent").id, night.now)
    assert (titles(night), titles(night, read=True)) == ([], [("digest failed: agent", 1)])
    night.record(job)
    night.now += 31 * DAY
    night.record(job, final_text="a")
    assert titles(night, read=True) == [("digest", 1)]


def test_a_failing_job_needs_attention_until_it_works_even_once_read(night):
    def concerns():
        return [each.text for each in overview.concerns(night.store, night.now) if each.kind != "timer"]

    job = night.job()
    night.record(job, "failed", "check", error="2 tests fail")
    assert concerns() == ["digest is failing (check): 2 tests fail"]
    inbox.mark_all_read(night.store, night.now)
    assert concerns() == ["digest is failing (check): 2 tests fail"]
    night.record(job, manual=True)
    assert concerns() == []


def test_the_work_does_not_grow_with_the_runs(night):
    def steps():
        counted = []
        night.store.db.set_progress_handler(lambda: counted.append(1), 1)
        overview.overview(night.store, night.now)
        inbox.entries(night.store, read=True)
        night.record(job, final_text="a")
        night.record(job, "failed", "agent")
        night.store.db.set_progress_handler(None, 1)
        return len(counted)

    night.set("notify", None)
    job = night.job()
    few, many = [], []
    for counts, number in ((few, 30), (many, 1000)):
        with night.store.write():
            for _ in range(number):
                night.record(job, final_text="a")
                night.record(job, "failed", "agent")
            old = (
                Run(f"{number}-{n}", job.key, job.id, None, "schedule", "ok", n, n)
                for n in range(number * 20)
            )
            runs.add_copies(night.store, old)
        overview.note_look(night.store, overview.overview(night.store, night.now), night.now + 1)
        night.now += overview.SAME_LOOK + 1
        counts.append(steps())
    assert many[0] < few[0] * 1.1
