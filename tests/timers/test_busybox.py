"""BusyBox's crontab and crond, as on Alpine."""

import json
import shutil
import sys

import pytest

from tests.rig.cron import SPOOL, SYSTEM_PATH, private_cron

MATINS = [sys.executable, "-m", "matins"]


@pytest.mark.skipif(not shutil.which("busybox"), reason="needs busybox")
def test_busyboxs_crond_ticks(tmp_path, matins):
    applets, state = tmp_path / "applets", tmp_path / "it's 50% state"
    applets.mkdir()
    for name in ("crond", "crontab"):
        (applets / name).symlink_to(shutil.which("busybox"))
    env = {"PATH": f"{applets}:{SYSTEM_PATH}", "MATINS_HOME": str(state)}
    with private_cron(tmp_path, daemon=False) as cron:
        cron.run(["crond", "-L", "/dev/null"], env=env)
        cron.run([*MATINS, "add", "job", "true", "--agent=shell", "--when=0 0 29 2 *", "--enable"], env=env)
        matins.until((state / "ticked").exists, 200)
        timer = json.loads(cron.run([*MATINS, "status", "--json"], env=env).stdout)["timer"]
        assert (timer["installed"], timer["problem"]) == ("cron", None)
        cron.run([*MATINS, "disable", "job"], env=env)
        assert cron.run(["test", "-s", f"{SPOOL}/root"], check=False).returncode
