"""Tells a dead run's lock from a live one's.

A run and each of its jobs hold a shared `flock`, which the kernel drops when they end, however they end.
"""

import atexit
import fcntl
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from wellscreen.errors import UserError
from wellscreen.files import write_file
from wellscreen.workflow.garbage import collect_garbage_rarely
from wellscreen.workflow.store import STATE, read_json, to_json

_SNAKEMAKE_LOCKS = Path(".snakemake/locks")
_ALIVE = STATE / "alive"
_OWNER = STATE / "owner.json"


def is_locked() -> bool:
    return any(_SNAKEMAKE_LOCKS.glob("*.lock"))


def _show_alive() -> None:
    STATE.mkdir(exist_ok=True)
    # Where the file system has no locks, `clear_stale_lock` can't take one either, and clears nothing.
    with suppress(OSError):
        fcntl.flock(os.open(_ALIVE, os.O_RDWR | os.O_CREAT, 0o666), fcntl.LOCK_SH)


def announce_run() -> None:
    """Say who is about to take Snakemake's lock."""
    _show_alive()
    if not is_locked():
        name_owner("local")
        atexit.register(_forget, _OWNER.resolve(), _SNAKEMAKE_LOCKS.resolve())


def name_owner(executor: str) -> None:
    """Called again before the first job is submitted, when the executor is known."""
    write_file(_OWNER, to_json({"host": os.uname().nodename, "executor": executor}))


def _forget(owner: Path, locks: Path) -> None:
    if not any(locks.glob("*.lock")):
        owner.unlink(missing_ok=True)


@contextmanager
def job() -> Iterator[None]:
    """Run a rule's imports and work, and exit. A user's mistake gets one message; other faults, a retry."""
    collect_garbage_rarely()
    _show_alive()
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


def clear_stale_lock() -> None:
    if not is_locked():
        return
    if doubt := _why_it_may_be_alive():
        raise UserError(
            f"This project is locked by another run, and {doubt}. Wait for it to end. If you are sure that "
            "it and its jobs are gone, clear the lock with `wellscreen run --unlock`."
        )
    print("The last run was cut short. Carrying on from where it stopped.", file=sys.stderr)
    shutil.rmtree(_SNAKEMAKE_LOCKS)


def _why_it_may_be_alive() -> str | None:
    if not (_OWNER.exists() and _ALIVE.exists()):
        return "nothing says where that one runs"
    owner = read_json(_OWNER)
    if owner["host"] != os.uname().nodename:
        return f"that one was started on {owner['host']}, which can't be checked from here"
    with _ALIVE.open("r+") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return "it or one of its jobs is still running"
        except OSError:
            return "this file system can't show whether it is still running"
    if owner["executor"] == "slurm":
        return _why_slurm_may_have_jobs()
    return None if owner["executor"] == "local" else f"its {owner['executor']} jobs can't be checked"


def _why_slurm_may_have_jobs() -> str | None:
    import subprocess  # Every job imports this module, and none comes here.

    try:
        command = ["squeue", "--all", "--noheader", "--format=%i %Z"]
        queue = subprocess.run(command, capture_output=True, text=True, timeout=30, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return "squeue did not say whether its jobs have ended"
    jobs = (line.partition(" ") for line in queue.splitlines())
    ours = [number for number, _, folder in jobs if os.path.realpath(folder) == os.path.realpath(Path.cwd())]
    return f"Slurm still has its jobs {', '.join(ours)}" if ours else None
