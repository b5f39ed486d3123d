"""Plate-shaped maps: a block or a sheet for each variable."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from wellscreen.errors import UserError
from wellscreen.plates.columns import meaning_of, meanings_in
from wellscreen.plates.doses import header_unit, is_concentration, parse_unit
from wellscreen.plates.notation import NUMBER
from wellscreen.plates.sheets import Cell, Entry, Sheet
from wellscreen.plates.wells import MAX_COLUMNS, MAX_ROWS, ROW_NAMES, well_name
from wellscreen.plates.words import column_key, folded, squeezed

_ROWS = {name.lower(): row for row, name in enumerate(ROW_NAMES)}
# What people write in a corner, or leave as a sheet's name, that names no variable.
_NO_NAME = re.compile(
    r"|rows?|wells?|cols?|columns?|rowcol(umn)?|(sheet|tabelle|feuil|hoja)\d*|(plate)?(map|layout)"
)


@dataclass(frozen=True)
class Grid:
    sheet: Sheet
    # The variable's name, and the title above a block whose corner holds that name.
    name: str
    title: str
    cells: dict[str, Cell]


def labelled_grids(sheet: Sheet, named: Mapping[str, str]) -> list[Grid]:
    """The blocks that have column numbers above them and row letters at their left."""
    corners = [
        (row, column)
        for row, cells in enumerate(sheet.rows)
        for column in range(len(cells) - 2)
        if _is_corner(sheet, row, column)
    ]
    for left in {column for _, column in corners}:
        _refuse_unnumbered_block(sheet, left, min(row for row, column in corners if column == left))
    return [
        Grid(
            sheet,
            *_names(sheet, corner, named, is_alone=len(corners) == 1),
            dict(_cells(sheet, corner, corners)),
        )
        for corner in corners
    ]


def _refuse_unnumbered_block(sheet: Sheet, left: int, first_top: int) -> None:
    """A block whose numbers are wrong would otherwise be passed over, and its variable lost."""
    for row in range(first_top):
        if [folded(sheet.text(at, left)) for at in (row, row + 1)] in (["a", "b"], ["b", "c"]):
            raise sheet.cell(row, left).error(
                "begins a grid whose columns are not numbered 1, 2, 3 and so on"
            )


def _column_number(text: str) -> int | None:
    match = re.fullmatch(r"(\d{1,2})(\.0+)?", folded(text))
    return int(match[1]) if match and 1 <= int(match[1]) <= MAX_COLUMNS else None


def _width(sheet: Sheet, row: int, column: int) -> int:
    """How many consecutive column numbers follow a corner."""
    first, width = _column_number(sheet.text(row, column + 1)), 0
    while first and _column_number(sheet.text(row, column + 1 + width)) == first + width:
        width += 1
    return width


def _is_corner(sheet: Sheet, row: int, column: int) -> bool:
    if _width(sheet, row, column) < 2 or folded(sheet.text(row, column)) in _ROWS:
        return False
    below = sheet.text(row + 1, column) or sheet.text(row + 2, column)
    return folded(below) in _ROWS and _column_number(sheet.text(row, column)) is None


def _cells(
    sheet: Sheet, corner: tuple[int, int], corners: list[tuple[int, int]]
) -> Iterator[tuple[str, Cell]]:
    top, left = corner
    width, first = _width(sheet, top, left), _column_number(sheet.text(top, left + 1)) or 1
    beyond = left + width + 1
    end = min(
        (row for row, column in corners if row > top and left - 1 <= column < beyond), default=len(sheet.rows)
    )
    previous = None
    for row in range(top + 1, end):
        label, texts = sheet.cell(row, left), [text for text in sheet.rows[row][left:beyond] if text]
        plate_row = _ROWS.get(folded(label.text))
        if plate_row is None:
            is_title = len(texts) < 2 or set(texts) == {label.text}
            if not is_title and any(sheet.rows[row - 1][left:beyond]):
                raise label.error("is not a row's letter. Label each row of the grid A, B, C and so on")
            continue
        if previous is not None and plate_row != previous + 1:
            raise label.error(
                f"follows row {ROW_NAMES[previous]}. The grid's rows must be in order, with none missing"
            )
        previous = plate_row
        if sheet.text(row, beyond) not in ("", label.text) and (top, beyond) not in corners:
            raise sheet.cell(row, beyond).error(
                "lies beyond the grid's last numbered column. Number its column, or leave an empty one "
                "before it"
            )
        for offset in range(width):
            yield well_name(plate_row, first - 1 + offset), sheet.cell(row, left + 1 + offset)


def _names(
    sheet: Sheet, corner: tuple[int, int], named: Mapping[str, str], *, is_alone: bool
) -> tuple[str, str]:
    top, left = corner
    above = (
        sheet.text(row, column)
        for row in (top - 1, top - 2)
        if folded(sheet.text(row, left)) not in _ROWS
        for column in (left, left + 1)
    )
    title = next(filter(None, above), "")
    in_corner = sheet.text(top, left)
    unit = parse_unit(in_corner) if is_concentration(parse_unit(in_corner)) else None
    if not unit and not _NO_NAME.fullmatch(squeezed(in_corner)):
        return in_corner, title
    choices = [
        text for text in (title, sheet.name if is_alone else "") if not _NO_NAME.fullmatch(squeezed(text))
    ]
    known = [text for text in choices if meaning_of(text, named) or header_unit(text)]
    name = next(iter(known + choices), "")
    if unit:
        return f"{known[0] if known else 'dose'} ({unit})", ""
    return name, ""


def bare_grids(sheets: Sequence[Sheet], named: Mapping[str, str]) -> list[Grid]:
    """Sheets named after a variable, in which cell A1 is well A01."""
    grids = [Grid(sheet, sheet.name, "", _bare_cells(sheet)) for sheet in sheets]
    drugs = [grid for grid in grids if meanings_in([grid.name], named) & {"compound", "dose"}]
    wells = {well for grid in drugs for well in grid.cells}
    for grid in drugs:
        if len(grid.cells) < sum(bool(text) for row in grid.sheet.rows for text in row):
            raise UserError(f"{grid.sheet.source} is larger than any plate. Label its rows and columns.")
    tops = [[text for text in grid.sheet.rows[0] if text] for grid in drugs if grid.cells]
    if len(tops) > 1 and tops[0] and tops[0] == tops[1]:
        raise UserError(
            f"{drugs[0].sheet.source} has labels that aren't understood. "
            "Use 1, 2, 3 above the grid and A, B, C at its left."
        )
    if not wells:
        return []
    # A sheet of notes fills few of the places that the wells do.
    return [
        grid
        for grid in grids
        if meaning_of(grid.name, named) or 2 * len(wells & set(grid.cells)) > len(wells)
    ]


def _bare_cells(sheet: Sheet) -> dict[str, Cell]:
    return {
        well_name(row, column): sheet.cell(row, column)
        for row, texts in enumerate(sheet.rows[:MAX_ROWS])
        for column, text in enumerate(texts[:MAX_COLUMNS])
        if text
    }


def grid_entries(grids: Sequence[Grid]) -> list[list[Entry]]:
    """The wells of each plate. Where a variable recurs, the sheets or the blocks' titles name plates."""
    if len(grids) == 1 and not meaning_of(grids[0].name, {}) and not header_unit(grids[0].name):
        # A lone grid of words holds the compounds. One of numbers could hold anything.
        has_words = any(not re.fullmatch(f"{NUMBER}|", folded(cell.text)) for cell in grids[0].cells.values())
        grids = [Grid(grids[0].sheet, "compound" if has_words else "", "", grids[0].cells)]
    for grid in grids:
        if not grid.name:
            where = next(iter(grid.cells.values())).where
            raise UserError(
                f"{where}: it is not clear what this grid holds. Write compound, dose_um or the like in its "
                "top left corner."
            )
    by_title, title = [], ""
    for grid in grids:
        title = grid.title or title
        by_title.append(title)
    for plates in ([""] * len(grids), [grid.sheet.name for grid in grids], by_title):
        placed = list(zip(plates, grids, strict=True))
        if len({(plate, column_key(grid.name)) for plate, grid in placed}) == len(grids):
            return [
                _plate_entries(plate, [grid for its_plate, grid in placed if its_plate == plate])
                for plate in dict.fromkeys(plates)
            ]
    raise UserError(
        f"{grids[-1].sheet.source} has two grids of one name. Put each plate on its own sheet, or under its "
        "own title."
    )


def _plate_entries(plate: str, grids: Sequence[Grid]) -> list[Entry]:
    entries = []
    for well in sorted({well for grid in grids for well in grid.cells}):
        entry = {
            grid.name: grid.cells.get(well, Cell("", f"{grid.sheet.source}, well {well}")) for grid in grids
        }
        where = next(iter(entry.values())).where
        entries.append(
            {**({"plate": Cell(plate, where)} if plate else {}), **entry, "well": Cell(well, where)}
        )
    return entries
