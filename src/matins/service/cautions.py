"""What is allowed and yet likely to go wrong. `add` and `doctor` both say it.

Each text is a cause, a semicolon and what to do.
"""

import os
import sys
from collections.abc import Iterable
lazy import glob

lazy import psutil
lazy from psutil._ntuples import sdiskpart

from matins.errors import quote
from matins.model.job import Job
lazy from matins.schedule import doubts

_PROTECTED = ("Desktop", "Documents", "Downloads", "Library/Mobile Documents", "Library/CloudStorage")
_REMOTE = "nfs nfs4 cifs smb3 smbfs afpfs webdav davfs afs ceph glusterfs lustre drvfs sshfs rclone".split()


def of_job(job: Job) -> list[str]:
    found = [doubts.doubt(job.spec.when, job.plan().schedule)]
    found += map(_unmatched, job.spec.folders)
    if sys.platform == "darwin" and not job.spec.on:
        found.append(protected_folder(job, os.path.expanduser("~")))
    return list(filter(None, found))


def _unmatched(pattern: str) -> str | None:
    if os.path.isdir(pattern) or any(map(os.path.isdir, glob.iglob(pattern))):
        return None
    return f"no folder matches {quote(pattern)}; make one, or change --folders"


def protected_folder(job: Job, user_home: str) -> str | None:
    """On a Mac, a terminal may be let into a folder that the timer is not, and the timer cannot ask."""
    for place in (*(os.path.join(user_home, name) for name in _PROTECTED), "/Volumes"):
        for folder in job.spec.folders or [job.spec.cwd]:
            if _is_inside(os.path.realpath(folder).lower(), os.path.realpath(place).lower()):
                return (
                    f"macOS may keep a timer's run out of {quote(place)}; move the folder elsewhere, "
                    f'or see whether it does with "matins doctor {job.id} --live"'
                )
    return None


def of_state_folder(home: str) -> str | None:
    if sys.platform == "linux" and os.stat(home).st_dev == os.stat("/").st_dev:
        return None  # As for most, who need not wait for psutil to load.
    return remote_folder(os.path.realpath(home), psutil.disk_partitions(all=True))


def remote_folder(home: str, mounts: Iterable[sdiskpart]) -> str | None:
    """SQLite's write-ahead log needs memory that is shared, and a run's proof of life is a lock."""
    # Of two mounts in one place, such as autofs and the NFS over it, the later is in force.
    above = sorted((m for m in mounts if _is_inside(home, m.mountpoint)), key=lambda m: len(m.mountpoint))
    kind, flags = (above[-1].fstype.removeprefix("fuse."), above[-1].opts) if above else ("", "")
    # WSL shows Windows' drives as 9p, and Windows resolves a mapped drive to \\server\share.
    if kind in _REMOTE or "aname=drvfs" in flags or home.startswith("\\\\"):
        return (
            f"the state folder {quote(home)} is on a network file system, where a job may fire twice or the "
            "store be damaged; move it to a local disk, and set MATINS_HOME to that"
        )
    return None


def _is_inside(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))
