"""Usage: measure_well.py cpu|gpu RECORD MANIFEST RECIPE [PROJECTION_RECORD]"""

import sys
from functools import partial
from pathlib import Path

from wellscreen.workflow.job import job

record, manifest, recipe, *projections = map(Path, sys.argv[2:])
with job():
    from wellscreen.workflow.measure_job import measure_well
    from wellscreen.workflow.project_job import stored_projections

    measure_well(
        manifest,
        recipe,
        record,
        device="gpu" if sys.argv[1] == "gpu" else "cpu",
        projections_of=partial(stored_projections, projections[0]) if projections else None,
    )
