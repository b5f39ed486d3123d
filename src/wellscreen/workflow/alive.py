"""A run and each of its jobs hold a shared `flock`, which the kernel drops however they end."""

import fcntl
import os
from contextlib import suppress

from wellscreen.workflow.store import STATE

ALIVE = STATE / "alive"


def show_alive() -> None:
    STATE.mkdir(exist_ok=True)
    # Where the file system has no locks, `clear_stale_lock` can't take one either, and clears nothing.
    with suppress(OSError):
        fcntl.flock(os.open(ALIVE, os.O_RDWR | os.O_CREAT, 0o666), fcntl.LOCK_SH)
