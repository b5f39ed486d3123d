"""`wellscreen run`: Snakemake on the packaged workflow."""

import argparse
import os
import re
import sys
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from wellscreen.cli.options import add_project_option, enter_project
from wellscreen.paths import WORKFLOW
from wellscreen.workflow.garbage import collect_garbage_rarely
from wellscreen.workflow.locks import clear_stale_lock
from wellscreen.workflow.outcome import LAUNCHED, closing_message

# Snakemake's options that run no job.
_LOOKING = re.compile(
    r"-[pkqfF]*n[pkqfF]*$|-S$|-D$|--(dry|unlock|lint|list|summary|detailed|dag|rulegraph|filegraph|d3dag|report$|"
    r"report=|delete-|cleanup-|conda-create|conda-cleanup|version|touch|archive|containerize)"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_project_option(parser)
    parser.set_defaults(snakemake_options=[])
    parser.epilog = (
        "Any other option goes to Snakemake, and runs in the project's folder: -n shows the plan, "
        "--cores 4 limits the cores, --profile slurm uses a cluster and --profile gpu a workstation's GPU."
    )


def run(arguments: argparse.Namespace) -> None:
    options = list(_with_profile_paths(arguments.snakemake_options))
    enter_project(arguments)
    collect_garbage_rarely()
    from snakemake.cli import main

    words = [*options, "--snakefile", str(WORKFLOW / "Snakefile")]
    is_real = not any(map(_LOOKING.match, options))
    if is_real:
        clear_stale_lock()
    os.environ[LAUNCHED] = "1"
    try:
        main(words)
    except SystemExit as end:
        if end.code:
            raise
    finally:
        # Snakemake's scheduler leaves timers behind, for which Python would wait a second at its exit.
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):
                thread.cancel()
    if is_real and (message := closing_message()):
        print(message, file=sys.stderr)


def _with_profile_paths(options: Sequence[str]) -> Iterator[str]:
    """A profile is the project's folder of that name, else the packaged one, else left to Snakemake."""
    words = iter(
        part for word in options for part in (word.split("=", 1) if word.startswith("--profile=") else [word])
    )
    for word in words:
        yield word
        if word == "--profile" and (name := next(words, None)):
            places = (Path(name), WORKFLOW / "profiles" / name, WORKFLOW / name)
            yield next((str(place.resolve()) for place in places if (place / "config.yaml").exists()), name)
