"""What every job on the whole screen does around its own work."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from wellscreen.dose_response.results import FURTHER_TABLES
from wellscreen.files import write_file
from wellscreen.workflow.store import PROVENANCE, REPORT, RESULTS, SUMMARIES, TABLES, read_json

_WRITTEN_BY = {
    "fit": [TABLES / f"{name}.csv" for name in ("fits", "comparisons", "qc", *FURTHER_TABLES)],
    "report": [REPORT, RESULTS / "tables.xlsx", RESULTS / "figures", PROVENANCE / "settings.json"],
}


def run_summary(step: str, work: Callable[[dict[str, Any]], None], recipe: Path, stamp: Path) -> None:
    _withdraw_from(step)
    work(read_json(recipe))
    write_file(stamp, "")


def _withdraw_from(step: str) -> None:
    """If the run stops here, no old fit or report is left beside newer tables."""
    steps = SUMMARIES[SUMMARIES.index(step) :]
    stamps = [stamp for later in steps for stamp in PROVENANCE.glob(f"{later}-*.done")]
    results = [path for later in steps for path in _WRITTEN_BY.get(later, [])]
    leftovers = [path for folder in (RESULTS, TABLES, PROVENANCE) for path in folder.glob(".partial-*")]
    for path in (*stamps, *results, *leftovers):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
