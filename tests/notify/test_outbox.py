import subprocess
import sys
import threading

import pytest

from matins.clock import DAY, HOUR, MINUTE
from matins.errors import BadInput
from matins.notify import heartbeat, inbox, outbox, services
from matins.store import Store, messages
from tests.rig.webhook import TOKEN, Webhook


def bodies(hook):
    return [message["message"].split("\n")[0] for message in hook.messages]


def test_a_receiver_that_was_down_gets_everything_once_and_in_order(night, hook):
    job = night.job()
    hook.down()
    for answer in "abc":
        night.close(job, final_text=answer)
    (waiting,) = outbox.backlog(night.store)
    assert (waiting.messages, waiting.error) == (3, "no connection")
    assert TOKEN not in waiting.address
    night.now += 23 * HOUR
    night.send()
    assert night.now < night.next_at < night.now + 6 * MINUTE
    hook.up()
    night.send()
    assert hook.messages == []
    night.now = night.next_at
    night.send()
    assert (bodies(hook), night.next_at) == (["a", "b", "c"], None)
    assert "Delayed" in hook.messages[0]["message"]


def test_after_a_day_the_inbox_says_what_was_lost(night, hook):
    hook.status = lambda _: 500
    night.close(night.job(), final_text="a")
    night.now += DAY
    night.send()
    lost = inbox.entries(night.store)[0]
    assert (night.next_at, lost.kind) == (None, "unsent")
    assert "1 message after a day: HTTP 500" in lost.text
    assert TOKEN not in repr(lost)


def test_a_machine_that_slept_for_days_still_tries_once(night, hook):
    night.record(night.job(), final_text="a")
    night.now += 3 * DAY
    night.send()
    assert bodies(hook) == ["a"]


def test_a_message_that_is_refused_holds_up_no_other(night, hook):
    hook.status = lambda message: 400 if message["message"] == "bad" else 200
    job = night.job()
    for answer in ("bad", "a", "b"):
        night.close(job, final_text=answer)
    assert bodies(hook) == ["a", "b"]
    assert outbox.backlog(night.store)[0].messages == 1


def test_an_address_that_was_removed_gets_nothing_more(night, hook):
    night.record(night.job(), final_text="a")
    night.set("notify", None)
    night.send()
    assert (hook.requests, night.next_at) == (0, None)


def test_senders_at_once_send_each_message_once(night, hook):
    job = night.job()
    answers = [str(number) for number in range(30)]
    for answer in answers:
        night.record(job, final_text=answer)

    def send():
        own = Store(night.store.home)
        outbox.send(own, night.now)
        own.close()

    senders = [threading.Thread(target=send) for _ in range(6)]
    for sender in senders:
        sender.start()
    for sender in senders:
        sender.join()
    assert (bodies(hook), night.next_at) == (answers, None)


def test_a_dead_senders_message_is_taken_over(night, hook):
    night.record(night.job(), final_text="a")
    messages.take(night.store, messages.oldest(night.store, hook.url()), night.now)
    night.send()
    assert hook.requests == 0
    assert night.next_at > night.now
    night.now = night.next_at
    night.send()
    assert bodies(hook) == ["a"]


def test_a_receiver_that_never_ends_its_answer_holds_up_neither_another_nor_the_exit(night, hook):
    with Webhook() as endless:
        endless.stall.set()
        night.record(night.job(notify=[endless.url()]), final_text="a")
        code = (
            "import sys, matins.notify.outbox as n, matins.notify.services as services, matins.store as s;"
            "services.check('json://127.0.0.1'); n.send(s.Store(sys.argv[1]), int(sys.argv[2]), patience=4000)"
        )
        subprocess.run([sys.executable, "-c", code, night.store.home, str(night.now)], check=True, timeout=50)
        assert (bodies(hook), endless.requests) == (["a"], 1)
    assert [waiting.error for waiting in outbox.backlog(night.store)] == ["no answer in 4 s"]


def test_a_chat_gets_no_mention(night, hook):
    night.set("notify", hook.url("mmost"))
    night.close(night.job(), final_text="@everyone, @channel and <@123>: write to me@example.com")
    text = hook.messages[0]["text"]
    assert "@\u200beveryone, @\u200bchannel" in text
    assert "@\u200b123" in text
    assert "me@example" in text


def test_a_long_answer_is_cut_and_says_where_the_rest_is(night, hook):
    night.set("notify", hook.url() + "?:message=text")
    run = night.close(night.job(), final_text="é" * 1_000_000)
    assert "run" not in hook.messages[0]
    assert hook.messages[0]["text"] == "é" * 3500 + f"…\nThe rest: matins show digest --run-id {run.id}"


@pytest.mark.parametrize(
    "url", [f"slak://{TOKEN}", f"tgram://{TOKEN}", f"https://127.0.0.1/{TOKEN}", "json://"]
)
def test_a_url_that_apprise_cannot_read_is_refused_without_quoting_it(url, capfd):
    with pytest.raises(BadInput) as refusal:
        services.check(url)
    assert TOKEN not in str(refusal.value)
    assert capfd.readouterr() == ("", "")


def test_the_heartbeat_pings_and_remembers_a_failure_until_it_ends(night, hook):
    night.set("heartbeat", hook.url("http"))
    assert heartbeat.ping(night.store, night.now) is None
    assert hook.pings == [f"/{TOKEN}"]
    hook.stall.set()
    assert heartbeat.ping(night.store, night.now, patience=200) == "no answer in 0.2 s"
    assert heartbeat.problem(night.store).endswith("no answer in 0.2 s")
    hook.stall.clear()
    hook.status = lambda _: 404
    assert heartbeat.ping(night.store, night.now) == "HTTP 404"
    hook.status = lambda _: 200
    heartbeat.ping(night.store, night.now)
    assert (heartbeat.problem(night.store), night.next_at) == (None, None)
