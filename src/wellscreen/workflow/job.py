"""How the process of every rule starts and ends."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from wellscreen.errors import UserError
from wellscreen.workflow.alive import show_alive
from wellscreen.workflow.garbage import collect_garbage_rarely


@contextmanager
def job() -> Iterator[None]:
    """Run a rule's imports and work, and exit. A user's mistake gets one message; other faults, a retry."""
    collect_garbage_rarely()
    show_alive()
    if partition := os.environ.get("SLURM_JOB_PARTITION"):
        print(f"Slurm job {os.environ.get('SLURM_JOB_ID')} on partition {partition}", file=sys.stderr)
    try:
        yield
    except (UserError, OSError) as error:
        sys.exit(f"wellscreen: {error}")
    # All files are closed by now, and unloading the libraries would cost a tenth as much as loading them.
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)
