"""Dose-response statistics: real curves against independent answers, error rates, and speed."""

import resource
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from common import DATA, figure

from wellscreen.dose_response.settings import DoseResponseSettings, FixedParameters
from wellscreen.dose_response.table import as_screen, fit_table
from wellscreen.simulate.curves import DOSES_UM, TRUE_LOG_IC50, null_trials

TRIALS = 2000
HELD_TOP = DoseResponseSettings(normalise="always", fixed=FixedParameters(top=100))
DESIGNS = {
    "one plate": {},
    "three plates, every dose on each": {"plates": [DOSES_UM] * 3},
    "three plates, one well a dose on each": {"plates": [DOSES_UM] * 3, "replicates": 1},
    "doses split over two plates": {"plates": [DOSES_UM[:4], (0, *DOSES_UM[4:])]},
    "three experiments that differ by SD 0.1": {"experiments": 3, "experiment_sd": 0.1},
    "one plate, top held at 100%": {"settings": HELD_TOP},
    "three plates with no experiment, alike": {"unnamed": True, "experiments": 3},
    "three plates with no experiment, SD 0.1": {"unnamed": True, "experiments": 3, "experiment_sd": 0.1},
}


def real_curves():
    folder = DATA / "dose-response"
    points = pd.read_csv(folder / "points.csv")
    expected = pd.read_csv(folder / "expected.csv", index_col="curve")
    analysis = fit_table(points, dose="dose", response="response", compare="curve")
    fits = analysis.fits.set_index("curve").loc[expected.index]
    kinds = fits["status"].replace(dict.fromkeys(["ok", "loose", "below_range"], "falling"))
    figure("curves of the expected kind", (kinds == expected["kind"]).sum(), "79", real=True)
    figure("worst relative excess of RSS", (fits["rss"] / expected["rss"] - 1).max(), "<= 1e-6", real=True)
    firm = expected[expected["well_determined"] == 1]
    for columns, target in (["log_ic50", "log_ec50"], 0.001), (["log_ic50_low", "log_ic50_high"], 0.01):
        gap = np.abs(fits.loc[firm.index, columns].to_numpy() - firm[columns].to_numpy()).max()
        figure(f"largest gap in {' and '.join(columns)}", gap, f"<= {target}", real=True)
    ratio = fits.loc[firm.index, "log_ic50_se"] / firm["log_ic50_se"]
    figure("largest relative gap in SE", (ratio - 1).abs().max(skipna=False), "<= 0.01", real=True)
    p = {frozenset([row.a, row.b]): row.p for row in analysis.comparisons.itertuples()}
    welch = pd.read_csv(folder / "welch.csv")
    gaps = [abs(p[frozenset([row.curve_a, row.curve_b])] / row.p - 1) for row in welch.itertuples()]
    figure("largest relative gap in Welch's p, from fresh fits", np.max(gaps), real=True)


def error_rates(name, settings=None, unnamed=False, **design):
    table = null_trials(TRIALS, seed=1, **design)
    if unnamed:
        table["plate"] = table.pop("experiment")
    coverage, rejections = (">= 93", "<= 7") if unnamed else ("93 to 97", "3 to 7")
    settings = replace(settings or DoseResponseSettings(), group_by=("trial",), compare="cell_line")
    screen = as_screen(table, dose="dose", response="response", settings=settings, named={})
    analysis = screen.analyse(draw=False)
    fits, p = analysis.fits, analysis.comparisons["p"].dropna()
    misses = (fits["log_ic50_low"] > TRUE_LOG_IC50) | (fits["log_ic50_high"] < TRUE_LOG_IC50)
    covered = (fits["log_ic50"].notna() & ~misses).mean()
    figure(f"{name}: coverage, %", 100 * covered, coverage, real=False)
    figure(f"{name}: true nulls rejected, % of {len(p)}", 100 * (p < 0.05).mean(), rejections, real=False)


def speed(curves):
    table = null_trials(curves // 2, seed=2)[["trial", "cell_line", "dose", "response"]]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "points.csv"
        table.to_csv(path, index=False)
        options = ["--dose", "dose", "--response", "response", "--group-by", "trial", "cell_line"]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(
            [sys.executable, "-m", "wellscreen", "fit", path, *options], check=True, capture_output=True
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    figure(f"`wellscreen fit`, {curves:,} curves, CPU-s", seconds, f"<= {curves // 100}", real=False)


if __name__ == "__main__":
    speed(1000)
    speed(10_000)
    if (DATA / "dose-response").exists():
        real_curves()
    for name, design in DESIGNS.items():
        error_rates(name, **design)
