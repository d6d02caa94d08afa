"""The Windows job object that this process is in, and that its children may not be let out of."""

import sys
lazy import ctypes

if sys.platform == "win32":

    def ends_its_processes() -> bool:
        """Whether they all end when its owner closes it, as with an ssh session. Task Scheduler's does not."""
        basic_limits, kill_on_close = 2, 0x2000
        # JOBOBJECT_BASIC_LIMIT_INFORMATION has two 64-bit times, and then the flags.
        limits = (ctypes.c_uint32 * (16 if sys.maxsize > 2**32 else 12))()
        query = ctypes.windll.kernel32.QueryInformationJobObject
        return bool(
            query(None, basic_limits, limits, ctypes.sizeof(limits), None) and limits[4] & kill_on_close
        )
