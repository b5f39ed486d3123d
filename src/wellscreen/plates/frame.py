"""The simple table: wells' contents as its columns, and back."""

import math
from collections import Counter
from typing import Any

import pandas as pd

from wellscreen.images.found import natural
from wellscreen.plates.columns import SPLITS_CURVES
from wellscreen.plates.contents import Contents, Drug
from wellscreen.plates.doses import MICROMOLAR, Dose
from wellscreen.plates.roles import role_of_name
from wellscreen.plates.wells import well_order
from wellscreen.plates.words import folded

# The used wells by plate ("" where the file names none) and well.
Wells = dict[tuple[str, str], Contents]


def _drug_headers(number: int) -> tuple[str, str, str, str]:
    tag = f"_{number}" if number > 1 else ""
    return f"compound{tag}", f"dose{tag}_um", f"dose{tag}", f"dose{tag}_unit"


def as_frame(wells: Wells) -> pd.DataFrame:
    keys = sorted(wells, key=lambda key: (natural(key[0]), key[0], well_order(key[1])))
    contents = [wells[key] for key in keys]
    columns: dict[str, list[Any]] = {"plate": [plate for plate, _ in keys]} if keys[0][0] else {}
    columns["well"] = [well for _, well in keys]
    columns |= _drug_columns(contents, 1)
    columns["role"] = [well.role for well in contents]
    for number in range(2, max(len(well.drugs) for well in contents) + 1):
        if any((more := _drug_columns(contents, number))[_drug_headers(number)[0]]):
            columns |= more
    for name in sorted({name for well in contents for name in well.others}):
        texts = [well.others.get(name, "") for well in contents]
        columns[f"map_{name}" if name in columns else name] = (
            _one_spelling(texts) if name in SPLITS_CURVES else texts
        )
    return pd.DataFrame(columns)


def _drug_columns(wells: list[Contents], number: int) -> dict[str, list[Any]]:
    compound, molar, other, unit = _drug_headers(number)
    drugs = [well.drugs[number - 1] if number <= len(well.drugs) else Drug("", None) for well in wells]
    doses = [drug.dose or Dose(math.nan, "") for drug in drugs]
    units = {dose.unit for dose in doses} - {""}
    columns: dict[str, list[Any]] = {compound: _one_spelling([drug.name for drug in drugs])}
    if MICROMOLAR in units or not units:
        columns[molar] = [dose.amount if dose.unit in (MICROMOLAR, "") else math.nan for dose in doses]
    if units - {MICROMOLAR}:
        is_here = [dose.unit != MICROMOLAR and (bool(dose.unit) or molar not in columns) for dose in doses]
        columns[other] = [
            dose.amount if here else math.nan for dose, here in zip(doses, is_here, strict=True)
        ]
        columns[unit] = [dose.unit if here else "" for dose, here in zip(doses, is_here, strict=True)]
    return columns


def _one_spelling(names: list[str]) -> list[str]:
    """Names that differ only in case would split a curve, so all take the commonest spelling."""
    counts = Counter(names)
    usual = {folded(name): name for name in sorted(counts, key=lambda name: (counts[name], name))}
    return [usual[folded(name)] for name in names]


def row_contents(row: dict[str, Any]) -> Contents:
    """Undoes `as_frame`, keeping only the drugs that the well really got, if any."""
    drugs = []
    for number in range(1, 10):
        compound, molar, other, unit = _drug_headers(number)
        if compound in row:
            both = (
                Dose(row.pop(molar, math.nan), MICROMOLAR),
                Dose(row.pop(other, math.nan), row.pop(unit, "")),
            )
            given = (Dose(dose.amount, dose.unit if dose.amount else "") for dose in both if dose.amount >= 0)
            drugs.append(Drug(row.pop(compound), next(given, None)))
    real = [
        drug
        for drug in drugs
        if (drug.dose.amount if drug.dose else drug.name and role_of_name(drug.name) is None)
    ]
    return Contents(real or drugs[:1], row.pop("role"), row)
