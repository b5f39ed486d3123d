"""Tells a dead run's lock from a live one's."""

import atexit
import fcntl
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from wellscreen.errors import UserError
from wellscreen.files import write_file
from wellscreen.workflow.alive import ALIVE, show_alive
from wellscreen.workflow.store import STATE, read_json, to_json

_SNAKEMAKE_LOCKS = Path(".snakemake/locks")
_OWNER = STATE / "owner.json"


def is_locked() -> bool:
    return any(_SNAKEMAKE_LOCKS.glob("*.lock"))


def announce_run() -> None:
    """Say who is about to take Snakemake's lock."""
    show_alive()
    if not is_locked():
        name_owner("local")
        atexit.register(_forget, _OWNER.resolve(), _SNAKEMAKE_LOCKS.resolve())


def name_owner(executor: str) -> None:
    """Called again before the first job is submitted, when the executor is known."""
    write_file(_OWNER, to_json({"host": socket.gethostname(), "executor": executor}))


def _forget(owner: Path, locks: Path) -> None:
    if not any(locks.glob("*.lock")):
        owner.unlink(missing_ok=True)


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
    if not (_OWNER.exists() and ALIVE.exists()):
        return "nothing says where that one runs"
    owner = read_json(_OWNER)
    if owner["host"] != socket.gethostname():
        return f"that one was started on {owner['host']}, which can't be checked from here"
    with ALIVE.open("r+") as file:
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
    try:
        command = ["squeue", "--all", "--noheader", "--format=%i %Z"]
        queue = subprocess.run(command, capture_output=True, text=True, timeout=30, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return "squeue did not say whether its jobs have ended"
    jobs = (line.partition(" ") for line in queue.splitlines())
    ours = [number for number, _, folder in jobs if os.path.realpath(folder) == os.path.realpath(Path.cwd())]
    return f"Slurm still has its jobs {', '.join(ours)}" if ours else None
