"""Usage: fit_curves.py RECIPE STAMP"""

import sys
from pathlib import Path

from wellscreen.workflow.job import job

with job():
    from wellscreen.workflow.fit_job import fit_curves
    from wellscreen.workflow.summary import run_summary

    run_summary("fit", fit_curves, *map(Path, sys.argv[1:]))
