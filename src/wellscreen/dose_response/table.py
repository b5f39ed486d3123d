"""Dose-response statistics for anybody's table, such as a plate reader's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from wellscreen.dose_response.agreement import read_reference
from wellscreen.dose_response.columns import find_meanings, is_unit, own_columns, roles_of
from wellscreen.dose_response.controls import Design, default_groups
from wellscreen.dose_response.results import READOUT, Analysis
from wellscreen.dose_response.rows import OWN_COLUMNS, as_text
from wellscreen.dose_response.screen import analyse
from wellscreen.dose_response.settings import DoseResponseSettings, check_metrics
from wellscreen.errors import UserError
from wellscreen.plates.roles import UNUSED
from wellscreen.schema import suggestion

DEFAULTS = DoseResponseSettings()


class TableScreen(NamedTuple):
    """A table in the form that the workflow's statistics take."""

    values: pd.DataFrame
    settings: DoseResponseSettings
    design: Design

    def analyse(self, *, draw: bool = True) -> Analysis:
        reference = read_reference(self.settings.reference) if self.settings.reference else None
        return analyse(self.values, self.settings, self.design, reference=reference, draw=draw)


def fit_table(
    table: pd.DataFrame,
    *,
    dose: str,
    response: str,
    group_by: Sequence[str] = (),
    compare: str | None = None,
    settings: DoseResponseSettings = DEFAULTS,
) -> Analysis:
    """Fit and compare the curves of a table with a row for each well. Rows at dose 0 are the controls.

    Columns named `plate`, `well`, `role`, `experiment`, `time` and so on mean what they do in the workflow.
    """
    groups = (group_by,) if isinstance(group_by, str) else tuple(group_by)
    settings = replace(settings, group_by=groups or settings.group_by, compare=compare or settings.compare)
    return as_screen(table, dose=dose, response=response, settings=settings, named={}).analyse()


def as_screen(
    table: pd.DataFrame, *, dose: str, response: str, settings: DoseResponseSettings, named: Mapping[str, str]
) -> TableScreen:
    """`named` gives the column for a meaning, as in {"plate": "Dish"}, where its name doesn't show it."""
    table = table.rename(columns=str).reset_index(drop=True)
    _check_columns(table, dose, response, settings.named_columns)
    text = pd.DataFrame({name: as_text(table[name]) for name in table}).drop(columns=[dose, response])
    amounts = _numbers(table, dose)
    if (amounts < 0).any():
        raise UserError(f"'{dose}' has doses below 0. Give the doses themselves, not their logarithms.")
    meanings = find_meanings(text, settings, named)
    compound = meanings.pop("compound", "compound")
    others = [name for name in text if name not in meanings.values() and not is_unit(name)]
    groups = list(settings.group_by) or default_groups(text[others], amounts, compound)
    readout = [meanings.get(name) for name in READOUT]
    groups = [name for name in dict.fromkeys(groups + settings.named_columns) if name not in readout]
    _check_filled_down(text[groups][amounts > 0], amounts)
    labels = {name: _label_name(name, meanings) for name in [*others, *groups]}
    values = own_columns(text, meanings, metric=response).assign(
        value=_numbers(table, response),
        dose=amounts,
        role=roles_of(amounts, text, meanings, [compound, *groups]),
    )
    values = values.join(text[list(labels)].rename(columns=labels).drop(columns=values, errors="ignore"))
    is_empty = values["value"].isna() & amounts.isna() & ~values["is_bound"] & (values["well"] == "")
    values, groups = values[(values["role"] != UNUSED) & ~is_empty], [labels[name] for name in groups]
    if "field" in meanings:
        values = _one_row_a_well(values, groups)
    _check_settings(values, settings)
    is_one_plate = "well" in meanings and not values.duplicated(["well", "experiment", *READOUT]).any()
    metrics = settings.metrics or tuple(values["metric"].unique())
    settings = replace(settings, compare=labels.get(settings.compare or ""), metrics=metrics)
    return TableScreen(values, settings, Design(groups, compound, "plate" in meanings or is_one_plate))


def _check_columns(table: pd.DataFrame, dose: str, response: str, groups: Sequence[str]) -> None:
    for name in [dose, response, *groups]:
        if name not in table:
            raise UserError(f"The table has no column '{name}'. {suggestion(name, table.columns)}")
    if dose == response or {dose, response} & set(groups):
        raise UserError("The dose, the response and the groups must be different columns.")


def _check_filled_down(labels: pd.DataFrame, amounts: pd.Series) -> None:
    """Labels typed once for each block of rows would leave the rest of all the blocks as one curve."""
    for name, column in labels.items():
        doses = amounts.groupby(column).nunique()
        if len(doses) > 2 and doses.get("", 0) > 2 and doses.drop("").max() == 1:
            raise UserError(f"'{name}' is empty in most rows. Repeat each label in all of its rows.")


def _numbers(table: pd.DataFrame, column: str) -> pd.Series:
    try:
        return pd.to_numeric(table[column]).astype(float)
    except (ValueError, TypeError) as problem:
        raise UserError(f"The column '{column}' must hold numbers: {problem}.") from None


def _label_name(name: str, meanings: Mapping[str, str]) -> str:
    is_itself = name in ("plate", "experiment") and meanings.get(name) == name
    return f"{name}_group" if name in OWN_COLUMNS and not is_itself else name


def _one_row_a_well(values: pd.DataFrame, groups: Sequence[str]) -> pd.DataFrame:
    """The mean of a well's fields, as fields are not replicates."""
    keys = list(dict.fromkeys(["experiment", "plate", "well", *READOUT, "dose", *groups]))
    pooling = {name: "first" for name in values if name not in keys} | {"value": "mean", "is_bound": "any"}
    return values.groupby(keys, dropna=False, sort=False).agg(pooling).reset_index()


def _check_settings(values: pd.DataFrame, settings: DoseResponseSettings) -> None:
    for key in ("exclude", "reference"):
        if getattr(settings, key) and not values["well"].any():
            raise UserError(
                f"'dose_response.{key}' goes by wells. Name the table's column of wells with --well."
            )
    readouts = values[["channel", "metric"]].drop_duplicates()
    check_metrics(settings, readouts.groupby("channel")["metric"].agg(list).to_dict())
