"""Tables as people save them: with a title above the header, empty rows, either decimal mark."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from wellscreen.errors import UserError
from wellscreen.plates.doses import (
    Dose,
    common_units,
    convert,
    header_unit,
    is_concentration,
    parse_dose,
    parse_unit,
    unit_or_nothing,
)
from wellscreen.plates.notation import NUMBER
from wellscreen.plates.roles import role_of_name
from wellscreen.plates.settings import DecimalMark
from wellscreen.plates.sheets import Cell, Entry, Sheet, Value, cell_address, read_sheets
from wellscreen.plates.words import folded, is_missing, squeezed
from wellscreen.schema import suggestion

# A header is looked for this far down.
HEADER_ROWS = 200
_SUMMARIES = {"total", "totals", "grandtotal", "sum", "mean", "average"}


@dataclass(frozen=True)
class Table:
    """Where a table lies in its sheet."""

    sheet: Sheet
    columns: dict[str, int]
    rows: list[int]
    # From a row of units below the header.
    units: dict[str, str]

    def entries(self) -> list[Entry]:
        names = {
            f"{name} ({self.units[name]})" if name in self.units else name: at
            for name, at in self.columns.items()
        }
        return [{name: self.sheet.cell(row, at) for name, at in names.items()} for row in self.rows]


def table_below(sheet: Sheet, header_row: int) -> Table:
    """The table with this header, without empty rows, repeats of the header and notes at its foot."""
    header = sheet.rows[header_row]
    columns: dict[str, int] = {}
    for at, name in enumerate(header):
        if name in columns:
            raise sheet.cell(header_row, at).error("names two columns. Rename one")
        if name:
            columns[name] = at
    below = range(header_row + 1, len(sheet.rows))
    rows = [row for row in below if any(sheet.rows[row]) and sheet.rows[row] != header]
    while rows and len(columns) > 1 and _is_note(sheet.rows[rows[-1]]):
        rows.pop()
    for row in rows:
        if any(sheet.rows[row][len(header) :]):
            raise UserError(
                f"{sheet.source}, row {row + 1} has more cells than the header. "
                "Name every column, and put quotes around any cell that holds a comma."
            )
    units = _units_row(sheet, rows[0], columns) if rows else {}
    rows = rows[1:] if units else rows
    if not rows:
        raise UserError(
            f"{sheet.source} has a header in row {header_row + 1} and nothing below it. Fill it in."
        )
    _refuse_summary(sheet, rows)
    return Table(sheet, columns, rows, units)


def _is_note(row: list[str]) -> bool:
    filled = set(row) - {""}
    return len(filled) == 1 and not re.fullmatch(NUMBER, folded(filled.pop()))


def _units_row(sheet: Sheet, row: int, columns: dict[str, int]) -> dict[str, str]:
    if any(re.match(r"[A-Za-z]{0,2}[-.]?\d", cell) for cell in sheet.rows[row]):
        return {}
    texts = {name: sheet.text(row, at) for name, at in columns.items() if "unit" not in folded(name)}
    return {name: unit for name, text in texts.items() if (unit := parse_unit(text))}


def _refuse_summary(sheet: Sheet, rows: list[int]) -> None:
    for at, text in enumerate(sheet.rows[rows[-1]]):
        if squeezed(text) in _SUMMARIES and all(sheet.text(row, at) != text for row in rows[:-1]):
            raise sheet.cell(rows[-1], at).error("looks like a summary of the rows above it. Delete that row")


def find_column(name: str, headers: Sequence[str]) -> str | None:
    """The header that `name` means: the same, else but for case and punctuation, else but for a unit."""
    forms: list[Callable[[str], str]] = [
        str,
        squeezed,
        lambda text: squeezed(re.sub(r"[(\[].*[)\]]$", "", text)),
    ]
    for form in forms:
        found = {header for header in headers if header and form(header) in (name, squeezed(name))}
        if len(found) == 1:
            return found.pop()
    return None


def read_table(
    path: Path, *, columns: Sequence[str], sheet: str | None = None, decimal: DecimalMark | None = None
) -> pd.DataFrame:
    """Read the table that has `columns` from a CSV, TSV or xlsx file. Every cell is text, "" when empty.

    Those columns are named as asked for, and the others as in the file. The index is the row's number in
    the file. `numbers` and `doses` need it and `attrs`, which selecting rows or columns keeps.
    """
    sheets = read_sheets(Path(path), sheet=sheet, decimal=decimal)
    tables = [table_below(page, row) for page in sheets if (row := _header_row(page, columns)) is not None]
    if not tables:
        raise _missing_column(path, sheets, columns)
    if len(tables) > 1:
        found = ", ".join(table.sheet.name for table in tables)
        raise UserError(f"{path} has such a table on several sheets ({found}). Choose one with --sheet.")
    table = tables[0]
    asked: dict[str | None, str] = {}
    for name in columns:
        if (other := asked.setdefault(find_column(name, list(table.columns)), name)) != name:
            raise UserError(f"'{other}' and '{name}' both name one column of {path}. Spell them alike.")
    names = {header: asked.get(header, header) for header in table.columns}
    cells = {
        names[header]: [table.sheet.text(row, at) for row in table.rows]
        for header, at in table.columns.items()
    }
    frame = pd.DataFrame(cells, index=[row + 1 for row in table.rows], dtype=str)
    frame.attrs = {
        "source": table.sheet.source,
        "notation": table.sheet.notation,
        "positions": {names[header]: at for header, at in table.columns.items()},
        "units": {name: table.units.get(header) or header_unit(header) for header, name in names.items()},
    }
    return frame


def _header_row(sheet: Sheet, columns: Sequence[str]) -> int | None:
    rows = enumerate(sheet.rows[:HEADER_ROWS])
    return next(
        (at for at, row in rows if any(row) and all(find_column(name, row) for name in columns)), None
    )


def _missing_column(path: Path, sheets: list[Sheet], columns: Sequence[str]) -> UserError:
    def likeness(row: list[str]) -> tuple[int, int]:
        return sum(bool(find_column(name, row)) for name in columns), len(row) - row.count("")

    header = max((row for sheet in sheets for row in sheet.rows[:HEADER_ROWS]), key=likeness)
    name = next(name for name in columns if not find_column(name, header))
    return UserError(f"{path} has no column '{name}'. {suggestion(name, filter(None, header))}")


def _cell(table: pd.DataFrame, row: int, column: str) -> Cell:
    where = cell_address(table.attrs["source"], row - 1, table.attrs["positions"][column])
    return Cell(table.at[row, column], f"{where} (column '{column}')")


def _parsed(table: pd.DataFrame, column: str, parse: Callable[[str], Value]) -> list[Value]:
    texts, values = table[column].tolist(), {}
    for row, text in zip(table.index, texts, strict=True):
        if text not in values:
            try:
                values[text] = parse(text)
            except ValueError as problem:
                raise _cell(table, row, column).error(problem) from None
    return [values[text] for text in texts]


def numbers(table: pd.DataFrame, column: str) -> pd.Series:
    """A column of `read_table` as floats, NaN where empty or `NA`. Other text is an error."""
    notation = table.attrs["notation"]

    def parse(text: str) -> float:
        return math.nan if is_missing(text) else notation.number(text.removesuffix("%"))

    return pd.Series(_parsed(table, column, parse), index=table.index, name=column, dtype=float)


def doses(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """A column of `read_table` as `dose` and `dose_unit`, with units from the cell, a column or the header.

    The table's own unit is kept. Several molar units become µM, and several mass units the smallest. The
    unit is "" where none is stated. `DMSO`, `vehicle` and `untreated` are dose 0, and an empty cell is NaN.
    """
    notation = table.attrs["notation"]

    def parse(text: str) -> Dose:
        if is_missing(text):
            return Dose(math.nan, "")
        return Dose(0.0, "") if role_of_name(text) in ("vehicle", "untreated") else parse_dose(text, notation)

    pairs = zip(_parsed(table, column, parse), _stated_units(table, column), strict=True)
    stated = [Dose(dose.amount, (dose.unit or unit) if dose.amount > 0 else "") for dose, unit in pairs]
    common = common_units(dose.unit for dose in stated)
    for row, dose in zip(table.index, stated, strict=True):
        if common and dose.amount > 0 and not dose.unit:
            raise _cell(table, row, column).error("has no unit, while other doses have one. Add it")
    only = next(iter(common.values())) if len(set(common.values())) == 1 else ""
    rows = [
        (convert(dose, common[dose.unit]), common[dose.unit]) if dose.unit else (dose.amount, only)
        for dose in stated
    ]
    return pd.DataFrame(rows, index=table.index, columns=["dose", "dose_unit"])


def _stated_units(table: pd.DataFrame, column: str) -> list[str]:
    """Each row's unit, from the header or else from a column of units."""
    in_header = table.attrs["units"][column]
    for stem in (squeezed(column), "dose", "concentration", "conc", ""):
        for name in table.attrs["positions"]:
            if name not in table or squeezed(name) not in (f"{stem}unit", f"{stem}units"):
                continue
            # A column that is called just `unit` may belong to the response.
            if not (stem or any(is_concentration(parse_unit(text)) for text in table[name].unique())):
                continue
            if not in_header:
                return _parsed(table, name, unit_or_nothing)
            # Beside `dose_um`, `dose_unit` belongs to the column `dose` if there is one.
            if not {stem, "dose"} & set(map(squeezed, table.attrs["positions"])):
                _check_agreement(table, name, in_header)
    return [in_header or ""] * len(table)


def _check_agreement(table: pd.DataFrame, name: str, in_header: str) -> None:
    for row, text in table[name].items():
        if parse_unit(text) not in (None, in_header):
            raise _cell(table, row, name).error(
                f"is not the doses' unit in their header, {in_header}. Keep one"
            )
