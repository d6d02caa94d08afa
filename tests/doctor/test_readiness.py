import shutil


def test_doctor_finds_a_tmpdir_a_virtual_environment_and_a_leader_that_are_gone(matins):
    def problems():
        found = matins.json("doctor", status=None)
        return [each["message"] for each in found if each["status"] == "problem" and "b" in each["jobs"]]

    temporary, programs = matins.user_home / "tmp", matins.user_home / "app/.venv/bin"
    for folder in (temporary, programs):
        folder.mkdir(parents=True)
    env = {"TMPDIR": str(temporary), "PATH": f"{programs}:/never/was/bin:{matins.env['PATH']}"}
    matins.shell("a", "true")
    matins.shell("b", "true", "--enable", when="after a", env=env)
    assert problems() == []

    temporary.rmdir()
    shutil.rmtree(programs.parent)
    matins("delete", "a")
    leader, tmpdir, venv = problems()
    assert '"a"' in leader and "TMPDIR" in tmpdir and ".venv" in venv
