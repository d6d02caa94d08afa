"""File locks that the system frees when their holder dies."""

import os
import sys

# filelock takes longer to import than a whole command may run, so POSIX calls flock itself.
if sys.platform == "win32":
    import filelock

    class Lock:
        def __init__(self, path: str) -> None:
            self._lock = filelock.FileLock(path, thread_local=False)

        def take(self, *, wait: bool = True) -> bool:
            try:
                self._lock.acquire(blocking=wait)
            except filelock.Timeout:
                return False
            return True

        def release(self) -> None:
            self._lock.release()

        def remove(self) -> None:
            """Windows refuses to remove a file that another holder has open."""
            self.release()
            _remove(self._lock.lock_file)

    def is_held(path: str) -> bool:
        lock = Lock(path)
        if not os.path.exists(path):
            return False
        if not lock.take(wait=False):
            return True
        lock.release()
        return False

else:
    import fcntl

    class Lock:
        """A forked child shares the lock, so release it before starting a runner or a dispatcher."""

        def __init__(self, path: str) -> None:
            self._path = path
            self._fd: int | None = None

        def take(self, *, wait: bool = True) -> bool:
            fd = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
            try:
                fcntl.flock(fd, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            except BlockingIOError:
                os.close(fd)
                return False
            if os.fstat(fd).st_nlink == 0:
                os.close(fd)  # Its last holder removed it, so nobody could see this lock.
                return self.take(wait=wait)
            self._fd = fd
            return True

        def remove(self) -> None:
            """Release it and remove its file, so that no other holder can come between the two."""
            if self._fd is not None:
                _remove(self._path)
            self.release()

        def release(self) -> None:
            if self._fd is not None:
                os.close(self._fd)
                self._fd = None

    def is_held(path: str) -> bool:
        try:
            fd = os.open(path, os.O_RDONLY)
        except FileNotFoundError:
            return False
        try:
            # Shared, so that two who look at once do not take each other for the holder.
            fcntl.flock(fd, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        finally:
            os.close(fd)
        return False


def _remove(path: str) -> None:
    try:
        os.remove(path)
    except OSError:
        pass  # A lock's file that is left behind is harmless.
