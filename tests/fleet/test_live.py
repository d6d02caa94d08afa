from tests.rig.model import Reply


def test_a_queues_run_shows_its_text_as_the_model_writes_it(fleet, laptop, box, server, tmp_path):
    server.play([Reply("So far", stall=True)])
    variables = box.use("pi", server).variables.items()
    box("profile", "set", "default", *(f"--env={name}={value}" for name, value in variables))
    fleet.worker(box)
    laptop("add", "job", "--on", "q", "--agent", "pi", "--prompt", "Go.", "--when", "manual")
    with (ran := tmp_path / "ran").open("w") as file:
        laptop.start("run", "job", stdout=file)
    laptop.until(lambda: ran.read_text().endswith("So far"))
    assert laptop.json("log", "job")[0]["status"] == "running"
