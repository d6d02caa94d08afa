"""Keep the machine from going to sleep for want of input while a run is going."""

import sys
from collections.abc import Callable
lazy import ctypes
lazy import subprocess
lazy import threading

if sys.platform == "win32":

    def keep_awake() -> Callable[[], None]:
        """Return the release. The request belongs to a thread, and so ends with the runner."""
        continuous, system_required = 0x80000000, 0x00000001
        released = threading.Event()

        def hold() -> None:
            ctypes.windll.kernel32.SetThreadExecutionState(ctypes.c_uint(continuous | system_required))
            released.wait()

        threading.Thread(target=hold, daemon=True).start()
        return released.set

else:

    def keep_awake() -> Callable[[], None]:
        """Return the release. Where the OS has no way, or refuses, the run goes on without."""
        # Blocking "sleep" would refuse the user's own request to suspend, so only idling is blocked.
        inhibit = ["systemd-inhibit", "--what=idle", "--who=matins", "--why=A run is going"]
        holder = ["/usr/bin/caffeinate", "-i"] if sys.platform == "darwin" else inhibit
        try:
            # `cat` ends when its input closes, which happens however the runner dies.
            # In a session of its own it has no terminal at which polkit could ask for a password.
            process = subprocess.Popen(
                [*holder, "cat"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        except OSError:
            return lambda: None

        def release() -> None:
            try:
                process.communicate(timeout=1)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

        return release
