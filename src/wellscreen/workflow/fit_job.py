"""The job that fits and compares the curves."""

import pickle
from pathlib import Path
from typing import Any

import pandas as pd

from wellscreen.dose_response.agreement import read_reference
from wellscreen.dose_response.screen import analyse_screen
from wellscreen.dose_response.settings import DoseResponseSettings
from wellscreen.files import write_file
from wellscreen.schema import parse
from wellscreen.tables.output import write_csv
from wellscreen.tables.results import in_order
from wellscreen.workflow.store import FITTED, MEASURED, TABLES


def fit_curves(recipe: dict[str, Any]) -> None:
    screen, _ = pickle.loads(MEASURED.read_bytes())
    settings = parse(DoseResponseSettings, recipe["settings"])
    reference = read_reference(Path(settings.reference)) if settings.reference else None
    analysis = analyse_screen(screen.values, settings, reference=reference)
    tables = analysis.tables()
    tables["qc"] = in_order(pd.concat([screen.findings, analysis.findings], ignore_index=True))
    for name, table in tables.items():
        write_csv(table, TABLES / f"{name}.csv")
    write_file(FITTED, pickle.dumps((analysis, tables)))
