"""Usage: write_tables.py RECIPE STAMP"""

import sys
from pathlib import Path

from wellscreen.workflow.job import job

with job():
    from wellscreen.workflow.summary import run_summary
    from wellscreen.workflow.tables_job import write_tables

    run_summary("tables", write_tables, *map(Path, sys.argv[1:]))
