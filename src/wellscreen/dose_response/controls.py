"""Finds the control wells that belong with a set of treated wells."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wellscreen.dose_response.models import Index
from wellscreen.dose_response.results import READOUT
from wellscreen.dose_response.rows import BLOCK, NONE, Rows, is_culture
from wellscreen.plates.roles import role_of_name
from wellscreen.plates.words import column_key

# These say where a well lies, not what is in it.
_PLACES = {
    "row",
    "column",
    "col",
    "replicate",
    "rep",
    "sample",
    "sample_id",
    "id",
    "note",
    "notes",
    "comment",
}


def default_groups(labels: pd.DataFrame, doses: pd.Series, compound: str) -> list[str]:
    """The cell line and growth condition, then the compound. A label such as `taxol 5 nM` is no condition."""
    dosed = doses.where(doses > 0)
    cultures = [name for name in labels if is_culture(name)]
    if dosed.nunique() > 1:
        spans = {name: dosed.groupby(labels[name]).nunique().max() for name in cultures}
        cultures = [name for name in cultures if spans[name] > min(2, dosed.nunique() - 1)]
    return [*cultures, *([compound] if compound in labels else [])]


def describes_content(column: str) -> bool:
    return column_key(column) not in _PLACES


@dataclass(frozen=True)
class Design:
    """How a table's columns describe the experiment."""

    groups: list[str]
    # The column that names the drug.
    compound: str = "compound"
    # False where nothing shows that different compounds lay on one plate.
    shares_vehicles: bool = True

    @property
    def strata(self) -> list[str]:
        """The groups that a control well must have in common with a curve."""
        return [name for name in self.groups if name != self.compound or not self.shares_vehicles]


class Controls:
    """Wells of one role, by plate, readout and stratum. An empty label matches any other."""

    def __init__(self, rows: Rows, chosen: NDArray[np.bool_], design: Design) -> None:
        self.rows, self.design = rows, design
        self.key_columns = [BLOCK, *READOUT, *design.strata]
        treated = rows["role"] == "treated"
        in_use = [set(rows[name][treated]) for name in design.strata]
        self.pools: dict[tuple[Any, ...], Index] = {}
        for key, part in rows.split(chosen, self.key_columns).items():
            # `DMSO` in a column that names the curves is no curve of its own.
            labels = (
                label if label in used or role_of_name(label) is None else ""
                for label, used in zip(key[4:], in_use, strict=True)
            )
            key = (*key[:4], *labels)
            self.pools[key] = np.union1d(self.pools[key], part) if key in self.pools else part
        patterns = {tuple(label != "" for label in key[4:]) for key in self.pools}
        self._patterns = sorted(patterns, key=lambda pattern: (sum(pattern), pattern), reverse=True)
        others = (name for name in rows.labels if name not in (*design.groups, design.compound))
        self._is_strict = {name: is_culture(name) for name in others if describes_content(name)}

    def find(self, row: int) -> Index:
        """The most closely labelled wells on this row's plate."""
        key = [self.rows[name][row] for name in self.key_columns]
        for pattern in self._patterns:
            labels = (label if is_named else "" for label, is_named in zip(key[4:], pattern, strict=True))
            if (pool := self.pools.get((*key[:4], *labels))) is not None:
                return pool
        return NONE

    def matching(self, treated: Index) -> tuple[Index, list[str]]:
        """The controls of one plate's part of a curve, and the further columns that narrowed them."""
        pool, narrowing = self.find(treated[0]), []
        for name, is_strict in self._is_strict.items():
            wanted, labels = set(self.rows[name][treated]), self.rows[name][pool]
            if wanted == {""} or (len(wanted) > 1 and not is_strict):
                continue
            matches = [label in wanted for label in labels]
            if not any(matches):
                if not is_strict or len(wanted) > 1:
                    continue
                matches = [label == "" or role_of_name(label) is not None for label in labels]
            if not all(matches):
                pool = pool[matches]
                narrowing.append(name)
        return pool, narrowing
