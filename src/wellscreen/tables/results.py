"""What the tables hand on. It stands apart so that later jobs can load it without loading OpenCV."""

from dataclasses import dataclass

import pandas as pd

from wellscreen.dose_response.results import FINDING_COLUMNS
from wellscreen.plates.wells import well_order


@dataclass(frozen=True)
class Screen:
    # A row for each well, read, channel and metric, with the fields pooled: what is fitted and drawn.
    values: pd.DataFrame
    findings: pd.DataFrame
    # By file name: wells, measurements, branches and invasion_planes.
    tables: dict[str, pd.DataFrame]


def in_order(findings: pd.DataFrame) -> pd.DataFrame:
    """Each finding once, in a fixed order."""
    ranks = {well: rank for rank, well in enumerate(sorted(set(findings["well"]), key=well_order))}
    return findings.drop_duplicates().sort_values(
        FINDING_COLUMNS,
        key=lambda column: column.map(ranks) if column.name == "well" else column,
        ignore_index=True,
    )
