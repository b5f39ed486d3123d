"""Keeps Python's garbage collector from taking a fifth of a short process's time."""

import atexit
import gc


def collect_garbage_rarely() -> None:
    """Call before importing libraries, whose many objects last until the end."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
