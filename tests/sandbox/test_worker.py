from tests.rig.temporal import Fleet


def test_a_worker_that_requires_the_sandbox_runs_nothing_outside_it(boxed, tmp_path):
    (tmp_path / "fleet").mkdir()
    with Fleet(tmp_path / "fleet") as fleet:
        laptop, box = fleet.machine("laptop"), fleet.machine("box")
        box.env["PATH"] = boxed.env["PATH"]
        (box.home / "canary").write_text("canary")
        fleet.worker(box, "--require-sandbox", "--allow-shell", "--root", box.home.parent)

        def run(name, *flags):
            laptop.shell(name, f"cat {box.home}/canary > {name}; true", "--on", "q", *flags)
            return laptop.json("run", name, status=None)[-1]

        assert '"matins edit bare --sandbox"' in run("bare")["error"]
        assert "--gate, which would act outside" in run("gated", "--sandbox", "--gate", "touch gate")["error"]
        assert "--each, which would act outside" in run("fed", "--sandbox", "--each", "touch each")["error"]
        assert "outside this worker's roots" in run("wide", "--sandbox", "--read", laptop.user_home)["error"]
        assert run("inside", "--sandbox", "--read", box.home.parent)["status"] == "ok"
        assert {path.name: path.read_text() for path in fleet.folder.iterdir()} == {"inside": ""}
