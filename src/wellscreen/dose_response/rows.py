"""The wells' values in the one form that the statistics use, and the wells that no curve can use."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wellscreen.dose_response.models import Index
from wellscreen.dose_response.results import FINDING_COLUMNS, READOUT
from wellscreen.dose_response.settings import CULTURE_COLUMNS, DoseResponseSettings
from wellscreen.images.found import natural
from wellscreen.plates.columns import meaning_of
from wellscreen.plates.doses import MICROMOLAR, Dose, common_units, convert
from wellscreen.plates.wells import parse_well
from wellscreen.plates.words import column_key, folded

# A row of results: its groups and readout, and its other columns.
Record = tuple[tuple[Any, ...], dict[str, Any]]
NONE: Index = np.zeros(0, np.intp)
NO_VALUE, BOUND, NO_DOSE, EXCLUDED = "no value", "only a bound", "no dose", "excluded"
# The number of a well's plate. No column of a plate map may have this name, as `block` could.
BLOCK = "(block)"
_TEXT = ["plate", "well", "experiment", "channel", "metric", "unit", "role", "dose_unit"]
_NUMBERS = ["value", "dose", "dose_um", "elapsed_h"]
_SECOND_DRUG = ["compound_2", "dose_2", "dose_2_um", "dose_2_unit"]
# Any other column is a label: it describes what is in a well.
OWN_COLUMNS = frozenset([*_TEXT, *_NUMBERS, *_SECOND_DRUG, "time", "is_bound", "left_out", BLOCK])


def in_reading_order(labels: Iterable[Any]) -> tuple[Any, ...]:
    """A sort key that puts `drug 2` before `drug 10`."""
    return tuple(natural(str(label)) for label in labels)


def listed(names: Iterable[Any], limit: int = 8) -> str:
    names = [str(name) for name in dict.fromkeys(names)]
    return ", ".join(names[:limit]) + (f" and {len(names) - limit} more" if len(names) > limit else "")


def as_text(column: pd.Series) -> pd.Series:
    return column.astype(str).where(column.notna(), "").astype(object)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@dataclass
class Rows:
    """A row is one well's value of one metric. `left_out` says why it can't be used, or is ""."""

    frame: pd.DataFrame
    findings: list[tuple[Any, ...]] = field(default_factory=list)

    @cached_property
    def _arrays(self) -> dict[str, NDArray[Any]]:
        return {name: column.to_numpy() for name, column in self.frame.items()}

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._arrays[column]

    @cached_property
    def labels(self) -> list[str]:
        return [name for name in self.frame if name not in OWN_COLUMNS]

    def split(self, chosen: NDArray[np.bool_], columns: Sequence[str]) -> dict[tuple[Any, ...], Index]:
        """The chosen rows by their values in `columns`."""
        positions = np.flatnonzero(chosen)
        if len(positions) == 0:
            return {}
        groups = self.frame.iloc[positions].groupby(list(dict.fromkeys(columns)), sort=False)
        parts = (positions[part] for part in groups.indices.values())
        return {tuple(self[name][part[0]] for name in columns): part for part in parts}

    def names(self, positions: Index) -> str:
        """The wells as a reader would name them."""
        plates, wells = self["plate"][positions], self["well"][positions]
        if not wells.all():
            pairs = zip(self["value"][positions], self["dose"][positions], strict=True)
            names = (f"{value:.4g} at dose {dose:g}" for value, dose in pairs)
            return listed(name.replace("dose nan", "no dose").replace("nan", "empty") for name in names)
        return listed(wells if len(set(plates)) == 1 else plates + " " + wells)

    def warn(self, check: str, message: str, positions: Index, *, of_readout: bool = True) -> None:
        """Add a finding about these rows, with each key that they all share."""
        keys = []
        for name in FINDING_COLUMNS[:4]:
            values = set(self[name][positions]) if of_readout or name in ("plate", "well") else set()
            keys.append(values.pop() if len(values) == 1 else None if name == "time" else "")
        self.findings.append((*keys, check, "warning", message))

    def finding_table(self) -> pd.DataFrame:
        findings = sorted(set(self.findings), key=in_reading_order)
        table = pd.DataFrame(findings, columns=FINDING_COLUMNS)
        return table.astype({"time": "Int64"}) if self.frame["time"].dtype.kind == "i" else table


def prepare(values: pd.DataFrame, settings: DoseResponseSettings) -> Rows:
    """`values` holds only what is to be fitted."""
    frame = _with_every_column(values)
    _unify_doses(frame)
    frame["left_out"] = np.select([frame["is_bound"], frame["value"].isna()], [BOUND, NO_VALUE], "")
    frame.loc[frame["dose"].isna() & (frame["role"] == "treated"), "left_out"] = NO_DOSE
    frame.loc[frame["role"] == "excluded", "left_out"] = f"{EXCLUDED} in the plate map"
    frame.loc[(frame["compound_2"] != "") & (frame["role"] == "treated"), "role"] = "combination"
    # Plates of different experiments may have one name.
    frame[BLOCK] = frame.groupby(["experiment", "plate"]).ngroup()
    misses = _exclude(frame, settings)
    if settings.subtract_blank:
        _subtract_blanks(frame)
    rows = Rows(frame.sort_values(["dose", BLOCK, "well", "value"], ignore_index=True))
    for message in misses:
        rows.warn("exclusion", message, NONE)
    _name_unused_wells(rows)
    return rows


def mend_spellings(values: pd.DataFrame, groups: Sequence[str]) -> tuple[pd.DataFrame, list[str]]:
    """A stray `TAXOL` joins `taxol`. With doses enough for its own curve it may be meant, and stays."""
    messages = []
    for name in groups:
        counts = values[name].value_counts()
        commonest: dict[str, str] = {}
        for label in sorted(counts.index, key=lambda label: (-counts[label], str(label))):
            usual = commonest.setdefault(" ".join(folded(str(label)).rstrip(".").split()), label)
            if usual == label:
                continue
            chosen = values[name] == label
            if len(values[chosen].reindex(columns=["dose", "dose_um"]).drop_duplicates()) < 4:
                values = values.assign(**{name: values[name].mask(chosen, usual)})
                messages.append(f"In '{name}', '{label}' is taken as '{usual}'.")
            else:
                remedy = "If they are one, spell them alike"
                messages.append(f"In '{name}', '{label}' and '{usual}' get a curve each. {remedy}.")
    return values, messages


def _with_every_column(values: pd.DataFrame) -> pd.DataFrame:
    columns: dict[str, Any] = {}
    for name in dict.fromkeys([*values, *_TEXT, *_NUMBERS, "compound_2", "is_bound"]):
        column = values[name] if name in values else pd.Series(np.nan, index=values.index)
        if name in _NUMBERS:
            columns[name] = column.astype(float).replace([np.inf, -np.inf], np.nan)
        elif name == "is_bound":
            columns[name] = column.notna() & column.fillna(False).astype(bool)
        elif name == "time" and column.dtype.kind in "iu":
            columns[name] = column.astype(np.int64)
        else:
            columns[name] = as_text(column)
    return pd.DataFrame(columns).reset_index(drop=True)


def _unify_doses(frame: pd.DataFrame) -> None:
    is_molar = frame["dose_um"].notna()
    frame.loc[is_molar, "dose"], frame.loc[is_molar, "dose_unit"] = frame["dose_um"], MICROMOLAR
    frame.loc[frame["role"].isin(["vehicle", "untreated"]), "dose"] = 0.0
    frame.loc[(frame["dose"] == 0) & (frame["role"] == "treated") & (frame["compound_2"] == ""), "role"] = (
        "vehicle"
    )
    units = set(frame.loc[frame["dose"] > 0, "dose_unit"])
    for unit, common in common_units(units).items() if len(units) > 1 else ():
        chosen = frame["dose_unit"] == unit
        frame.loc[chosen, "dose"] = [convert(Dose(dose, unit), common) for dose in frame.loc[chosen, "dose"]]
        frame.loc[chosen, "dose_unit"] = common


def _exclude(frame: pd.DataFrame, settings: DoseResponseSettings) -> list[str]:
    """Mark the excluded wells. Returns a message for each one that isn't there."""
    misses = []
    for exclusion in settings.exclude:
        on_plate = exclusion.plate is None or frame["plate"] == exclusion.plate
        for well in map(parse_well, exclusion.wells):
            chosen = (frame["well"] == well) & on_plate
            frame.loc[chosen, "left_out"] = f"{EXCLUDED}: {exclusion.reason}"
            if not chosen.any():
                place = f" of plate '{exclusion.plate}'" if exclusion.plate else ""
                misses.append(
                    f"'dose_response.exclude' names well {well}{place}, which isn't there. Check it."
                )
    return misses


def is_culture(column: str) -> bool:
    """Whether it says what the cells are or how they are grown."""
    meaning = meaning_of(column, {})
    return (meaning.name if meaning else column_key(column)) in CULTURE_COLUMNS


def _subtract_blanks(frame: pd.DataFrame) -> None:
    """Media differ in their background, so a culture's own blanks come before the rest of its plate's."""
    blanks = frame["value"].where((frame["role"] == "blank") & (frame["left_out"] == ""))
    cultures = [name for name in frame if is_culture(name) and frame.loc[blanks.notna(), name].any()]
    own, plate = (
        blanks.groupby([frame[name] for name in (BLOCK, *READOUT, *labels)]).transform("mean")
        for labels in (cultures, ())
    )
    frame["value"] -= own.fillna(plate).fillna(0)


def _name_unused_wells(rows: Rows) -> None:
    is_excluded = rows.frame["left_out"].str.startswith(EXCLUDED).to_numpy(bool)
    for (_, _, reason), part in rows.split(is_excluded, [BLOCK, "well", "left_out"]).items():
        rows.warn("excluded", f"Left out of the statistics, as it is {reason}.", part, of_readout=False)
    for check, chosen, why in (
        ("combination", rows["role"] == "combination", "hold two compounds and are in no curve"),
        ("no_dose", rows["left_out"] == NO_DOSE, "have no dose and are in no fit"),
        ("no_role", rows["role"] == "", "have no role in the plate map and are in no curve"),
    ):
        # A screen with no plate map is no mistake.
        for part in rows.split(chosen & (rows["role"] != "").any(), [BLOCK]).values():
            wells = sorted(set(rows["well"][part]) - {""})
            which = listed(wells, 24) if wells else counted(len(part), "row")
            rows.warn(check, f"These wells {why}: {which}.", part, of_readout=False)
