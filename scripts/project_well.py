"""Usage: project_well.py RECORD MANIFEST RECIPE"""

import sys
from pathlib import Path

from wellscreen.workflow.job import job

record, manifest, recipe = map(Path, sys.argv[1:])
with job():
    from wellscreen.workflow.project_job import project_well

    project_well(manifest, recipe, record)
