"""What the page's script needs to colour the plates and to show a well."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd

from wellscreen.report import labels
from wellscreen.report.heat_maps import PALETTE
from wellscreen.report.inputs import Picture
from wellscreen.report.labels import text
from wellscreen.report.thumbnails import MAIN
from wellscreen.report.wells import Readout, Wells

# Beyond this many values in all, the page keeps only the main readouts.
_MOST_VALUES = 600_000
# The other pictures have their keys drawn in them.
_OVERLAY_KEYS = {
    "coverage": "Coverage: cells are outlined in orange, and the analysed area in blue.",
    "vessels": "Vessels: edges are blue, centrelines orange, junctions yellow and ends purple.",
}


def _shown_readouts(wells: Wells) -> list[Readout]:
    room = _MOST_VALUES // max(1, len(wells.keys) * len(wells.times))
    return [readout for at, readout in enumerate(wells.readouts) if readout.is_main or at < max(room, 1)]


def well_data(wells: Wells, qc: pd.DataFrame, pictures: Sequence[Picture], folder: Path) -> dict[str, Any]:
    """A picture is [read, caption, address of its file, its place among the pictures]."""
    records: list[dict[str, Any]] = [
        {"plate": plate, "name": well, "treatment": treatment, "facts": facts, "findings": [], "pictures": []}
        for (plate, well), treatment, facts in zip(wells.keys, wells.treatments(), wells.facts(), strict=True)
    ]
    for row in qc.itertuples():
        if (number := wells.numbers.get((row.plate, row.well))) is not None:
            message = ": ".join(filter(None, [text(row.channel), row.message]))
            records[number]["findings"].append([wells.read_number(row.time), row.level, message])
    has_fields = len({picture.field for picture in pictures}) > 1
    analyses = {picture.analysis for picture in pictures}
    base = folder.absolute()
    for at, picture in sorted(enumerate(pictures), key=lambda pair: pair[1].name != MAIN):
        kind = "" if picture.name == MAIN else Path(picture.name).stem.replace("_", " ")
        caption = labels.joined(
            [picture.channel, picture.analysis, kind, f"field {picture.field}" * has_fields]
        )
        address = quote(Path(os.path.relpath(picture.path, base)).as_posix())
        records[wells.numbers[picture.plate, picture.well]]["pictures"].append(
            [wells.read_number(picture.time), caption, f"./{address}", at]
        )
    return {
        "wells": records,
        "reads": wells.read_names(),
        "readouts": [_readout_data(readout) for readout in _shown_readouts(wells)],
        "palette": PALETTE,
        "key": " ".join(key for name, key in _OVERLAY_KEYS.items() if name in analyses),
    }


def _readout_data(readout: Readout) -> dict[str, Any]:
    known = labels.known_metrics().get(readout.metric)
    return {
        "name": labels.with_unit(readout.name, readout.unit),
        "meaning": known.meaning.replace("`", "") if known else "",
        "limits": readout.limits,
        "values": [[_rounded(value) for value in row] for row in readout.values.tolist()],
        "bounds": [np.flatnonzero(row).tolist() for row in readout.is_bound],
    }


def _rounded(value: float) -> float | None:
    if not math.isfinite(value):
        return None
    return round(value) if abs(value) >= 1000 or value.is_integer() else float(f"{value:.6g}")
