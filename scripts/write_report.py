"""Usage: write_report.py RECIPE STAMP"""

import sys
from pathlib import Path

from wellscreen.workflow.job import job

with job():
    from wellscreen.workflow.report_job import write_report
    from wellscreen.workflow.summary import run_summary

    run_summary("report", write_report, *map(Path, sys.argv[1:]))
