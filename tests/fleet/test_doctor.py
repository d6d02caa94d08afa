"""What `doctor` says of the server and the queues."""


def found(machine, *args):
    return [each for each in machine.json("doctor", *args, status=None) if each["check"] == "fleet"]


def test_the_server_the_namespace_and_each_queue_in_use_are_checked(fleet, laptop, box):
    laptop.shell("here", "true")
    laptop.shell("off", "true", "--on", "unused")
    laptop.shell("a", "true", "--on", "q", "--enable", when="daily at 3am")
    server, queue = found(laptop)
    assert (server["status"], queue["status"], queue["jobs"]) == ("ok", "problem", ["a"])
    assert "matins worker --queue q" in queue["fix"]
    assert found(laptop, "here") == []

    worker = fleet.worker(box, "--allow-shell")
    server, queue = laptop.until(lambda: (both := found(laptop, "a"))[1]["status"] == "ok" and both)
    assert worker.name in queue["message"]
    worker.kill()
    worker.wait()
    server, queue = found(laptop)
    assert queue["status"] == "problem" and f"{worker.name}: no answer" in queue["message"]

    box("config", "set", "temporal-namespace", "absent")
    (server,) = found(box)
    assert server["status"] == "problem" and 'has no namespace "absent"' in server["message"]
    assert "namespace create --namespace absent" in server["fix"]

    fleet.temporal.kill()
    (server,) = found(laptop)
    assert server["status"] == "problem" and "refused" in server["message"] and "start" in server["fix"]
    laptop("config", "unset", "temporal")
    assert found(laptop) == []
