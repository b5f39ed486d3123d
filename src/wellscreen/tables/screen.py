"""The tidy tables of a whole screen."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

import numpy as np
import pandas as pd

from wellscreen.dose_response.results import FINDING_COLUMNS
from wellscreen.tables.plate import MeasuredPlate, PlateRows, Value, plate_rows
from wellscreen.tables.results import Screen

KEYS = ["plate", "well", "field", "time", "channel"]
DETAIL_COLUMNS = {
    "branches": ["length_um", "diameter_um", "tortuosity", "birth_um", "death_um"],
    "invasion_planes": ["plane", "z_um", "probability", "invaded"],
}
_VALUE_COLUMNS = [*KEYS, "metric", "value", "unit", "is_bound", "elapsed_h"]


def tabulate(plates: Iterable[MeasuredPlate], channels: Mapping[str, Sequence[str]]) -> Screen:
    parts = defaultdict(list)
    for plate in plates:
        rows = plate_rows(plate, channels)
        parts["values"].append(_values(plate, rows.of_wells))
        parts["measurements"].append(_values(plate, rows.of_fields))
        parts["findings"].append(_findings(plate, rows))
        parts["map"].append(_map(plate))
        for name in DETAIL_COLUMNS:
            parts[name].append(_details(plate, rows, name))
    whole = {name: _stacked(frames) for name, frames in parts.items()}
    wells = _wide(whole["values"])
    plate_map = _tidy_map(whole["map"], taken={*_VALUE_COLUMNS, *wells.columns})
    mapped = wells[["plate", "well", "time", "elapsed_h"]].merge(plate_map, how="left")
    tables = {
        "wells": pd.concat([mapped, wells.iloc[:, 4:]], axis="columns"),
        "measurements": whole["measurements"].merge(plate_map, how="left"),
        **{name: whole[name] for name in DETAIL_COLUMNS},
    }
    values = whole["values"].drop(columns="field").merge(plate_map, how="left")
    return Screen(values, whole["findings"], tables)


def _stacked(frames: list[pd.DataFrame]) -> pd.DataFrame:
    # A frame without rows has no types, and would turn the others' numbers into objects.
    return pd.concat([frame for frame in frames if len(frame)] or frames[:1], ignore_index=True)


def _values(plate: MeasuredPlate, values: list[Value]) -> pd.DataFrame:
    frame = pd.DataFrame(values, columns=Value._fields).astype({"field": "Int64", "value": float})
    elapsed_h = np.array(plate.elapsed_h, dtype=float)[frame["time"].to_numpy(int) - 1]
    return frame.assign(plate=plate.name, elapsed_h=elapsed_h)[_VALUE_COLUMNS]


def _findings(plate: MeasuredPlate, rows: PlateRows) -> pd.DataFrame:
    listed = [(plate.name, *place, f.check, f.level, f.message) for *place, f in rows.findings]
    return pd.DataFrame(listed, columns=FINDING_COLUMNS).astype({"time": "Int64"})


def _map(plate: MeasuredPlate) -> pd.DataFrame:
    layout = plate.layout or {}
    rows = [{**plate.columns, **layout.get(well, {})} for well in plate.wells]
    return pd.DataFrame(
        [{"plate": plate.name, "well": well} | row for well, row in zip(plate.wells, rows, strict=True)]
    )


def _tidy_map(plate_map: pd.DataFrame, taken: set[str]) -> pd.DataFrame:
    """Empty text is "", and a user's column named like one of ours becomes `map_<name>`."""
    texts = [name for name, column in plate_map.items() if not pd.api.types.is_numeric_dtype(column)]
    renamed = {name: f"map_{name}" for name in taken - {"plate", "well"}}
    return plate_map.fillna(dict.fromkeys(texts, "")).rename(columns=renamed)


def _wide(values: pd.DataFrame) -> pd.DataFrame:
    named = values.assign(column=values["channel"] + "_" + values["metric"])
    keys = ["plate", "well", "time"]
    wells = named[[*keys, "elapsed_h"]].drop_duplicates(keys)
    numbers = named.pivot(index=keys, columns="column", values="value")[named["column"].unique()]
    bounds = named[named["is_bound"]].groupby(keys)["column"].agg(" ".join).rename("lower_bounds")
    return (
        wells.join(numbers, on=keys).join(bounds, on=keys).fillna({"lower_bounds": ""}).reset_index(drop=True)
    )


def _details(plate: MeasuredPlate, rows: PlateRows, name: str) -> pd.DataFrame:
    pieces = rows.details[name]
    names = list(pieces[0][2]) if pieces else DETAIL_COLUMNS[name]
    keys = pd.DataFrame(
        [(plate.name, p.well, field, p.time, p.channel) for p, field, _ in pieces], columns=KEYS
    )
    repeated = keys.loc[keys.index.repeat([len(columns[names[0]]) for *_, columns in pieces])]
    cells = {column: list(chain.from_iterable(columns[column] for *_, columns in pieces)) for column in names}
    return repeated.reset_index(drop=True).assign(**cells)
