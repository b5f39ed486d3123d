"""From what a file says about a well to its drugs, doses and role."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from wellscreen.errors import UserError
from wellscreen.plates import doses
from wellscreen.plates.columns import Columns, DrugColumns
from wellscreen.plates.doses import MICROMOLAR, UNITS, Dose
from wellscreen.plates.notation import Notation
from wellscreen.plates.roles import ROLES, UNUSED, parse_role, role_of_name
from wellscreen.plates.settings import LayoutSettings
from wellscreen.plates.sheets import Cell, Entry
from wellscreen.plates.words import is_missing

_NOTHING = Cell("", "")
_ZERO = Dose(0.0, "")


class Drug(NamedTuple):
    name: str
    # In µM where molar. None where the file gives none.
    dose: Dose | None


@dataclass
class Contents:
    drugs: list[Drug]
    # Empty where the file doesn't say.
    role: str
    others: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Stated:
    """One drug as the file has it."""

    name: str
    dose: Dose | None
    # What the name, or a word in place of the dose, stands for. None for a real drug.
    role: str | None
    cell: Cell

    @property
    def is_dosed(self) -> bool:
        return self.dose is not None and self.dose.amount > 0


@dataclass(frozen=True)
class ContentsReader:
    columns: Columns
    notation: Notation
    settings: LayoutSettings

    def read(self, entries: Sequence[Entry]) -> list[Contents | None]:
        """None for an unused well."""
        stated = [[self._drug(entry, drug) for drug in self.columns.drugs] for entry in entries]
        dosed = {drug.name for drugs in stated for drug in drugs if drug.is_dosed}
        return [self._contents(entry, drugs, dosed) for entry, drugs in zip(entries, stated, strict=True)]

    def _contents(self, entry: Entry, stated: list[_Stated], dosed: set[str]) -> Contents | None:
        # `NA` is a name where it has a dose somewhere, and otherwise a way to leave a cell empty.
        stated = [
            _Stated("", drug.dose, drug.role, drug.cell)
            if is_missing(drug.name) and drug.name not in dosed
            else drug
            for drug in stated
        ]
        others = {
            name: self.notation.with_point(entry[header].text) for name, header in self.columns.others.items()
        }
        role = self._stated_role(entry, stated)
        if role is None:
            role = self._implied_role(stated)
        if role == UNUSED or not (role or any(drug.name for drug in stated) or _holds_something(others)):
            return None
        self._check(stated, role, has_doses=any(dosed) or any(drug.doses for drug in self.columns.drugs))
        drugs = [Drug(drug.name, self._final_dose(drug, role, stated)) for drug in stated]
        if any(drug.fixed_name for drug in self.columns.drugs):
            drugs = [drug for drug in drugs if drug.dose and drug.dose.amount] or [Drug("", _ZERO)]
        return Contents(drugs, role, others)

    def _drug(self, entry: Entry, columns: DrugColumns) -> _Stated:
        named = entry[columns.compound] if columns.compound else _NOTHING
        name = columns.fixed_name or named.text
        given = [(header, entry[header]) for header in columns.doses if not is_missing(entry[header].text)]
        if columns.fixed_name and not given:
            return _Stated("", None, None, _NOTHING)
        if not given and (parts := doses.split_name_and_dose(name)):
            name, given = parts[0], [("", Cell(parts[1], named.where))]
        role = role_of_name(name, self.settings.vehicles)
        if not given:
            return _Stated(name, None, role, entry[columns.doses[0]] if columns.doses and name else named)
        cell = given[0][1]
        if (word := role_of_name(cell.text, self.settings.vehicles)) is not None:
            return _Stated(name, _ZERO, word if role is None else role, cell)
        unit_cell = entry[columns.unit] if columns.unit else _NOTHING
        first, *more = (self._dose(cell, header, unit_cell) for header, cell in given)
        for (header, other_cell), other in zip(given[1:], more, strict=True):
            if other.unit != first.unit or not math.isclose(other.amount, first.amount, rel_tol=1e-6):
                raise other_cell.error(
                    f"under '{header}' disagrees with the dose under '{given[0][0]}'. "
                    f"Choose one with the setting columns: {{dose: {given[0][0]}}}"
                )
        return _Stated(name, first, role, cell)

    def _dose(self, cell: Cell, header: str, unit_cell: Cell) -> Dose:
        dose = cell.parse(lambda text: doses.parse_dose(text, self.notation))
        if dose.amount == 0:
            return _ZERO
        unit = dose.unit or self._unit(header, unit_cell)
        if unit and UNITS[unit].kind == "molar":
            return Dose(doses.convert(Dose(dose.amount, unit), MICROMOLAR), MICROMOLAR)
        return Dose(dose.amount, unit)

    def _unit(self, header: str, unit_cell: Cell) -> str:
        in_header = doses.header_unit(header)
        if in_header is None:
            in_settings = doses.unit_or_nothing(self.settings.dose_unit or "")
            return unit_cell.parse(doses.unit_or_nothing) or in_settings
        beside = doses.parse_unit(unit_cell.text)
        if doses.is_concentration(beside) and beside != in_header:
            raise unit_cell.error(f"disagrees with the unit in the header '{header}'. Remove one of them")
        return in_header

    def _stated_role(self, entry: Entry, drugs: list[_Stated]) -> str | None:
        cell = entry.get(self.columns.keys.get("role", ""), _NOTHING)
        if is_missing(cell.text):
            return None
        role = parse_role(cell.text)
        if role is None:
            raise cell.error(f"is not a role. Use one of: {', '.join(ROLES)}")
        for drug in drugs:
            is_drug = drug.role is None and drug.dose and drug.is_dosed and drug.dose.unit != "%"
            if is_drug and role in ("vehicle", "untreated"):
                raise cell.error(
                    f"is the role of a well with a dose of '{drug.name}'. Mend the role or the dose, "
                    "or list a solvent under the setting 'vehicles'"
                )
        is_only_solvent = any(drug.role == "vehicle" for drug in drugs) and not any(
            drug.is_dosed for drug in drugs
        )
        return None if role == "treated" and is_only_solvent else role

    def _implied_role(self, drugs: list[_Stated]) -> str:
        words = [drug.role for drug in drugs if drug.role is not None]
        if words and words[0] in ("positive", "blank", "excluded"):
            return words[0]
        if any(drug.role is None and (drug.is_dosed or (drug.name and drug.dose is None)) for drug in drugs):
            return "treated"
        if words:
            return "vehicle" if "vehicle" in words else words[0]
        names_are_given = any(columns.compound for columns in self.columns.drugs)
        return "vehicle" if any(drug.dose and (drug.name or not names_are_given) for drug in drugs) else ""

    def _check(self, drugs: list[_Stated], role: str, *, has_doses: bool) -> None:
        for drug, columns in zip(drugs, self.columns.drugs, strict=True):
            if role != "treated" or drug.role is not None:
                continue
            if drug.name and drug.dose is None and has_doses:
                raise UserError(
                    f"{drug.cell.where}: '{drug.name}' has no dose. Give it one, or give the well a role "
                    "such as vehicle, positive or excluded."
                )
            if drug.is_dosed and not drug.name and columns.compound:
                raise drug.cell.error(
                    "is a dose with no compound beside it. Name the compound for every well"
                )

    def _final_dose(self, drug: _Stated, role: str, well: list[_Stated]) -> Dose | None:
        # A solvent is the drug only where the file calls the well treated and it holds nothing else.
        is_tested = role == "treated" and not any(other.is_dosed and other.role is None for other in well)
        if drug.role in ("vehicle", "untreated") and not is_tested:
            return _ZERO
        if role in ("vehicle", "untreated"):
            return _ZERO if drug.name or drug is well[0] else None
        if drug.dose and drug.is_dosed and not drug.dose.unit:
            raise drug.cell.error(
                "has no unit. Put it in the header, as in dose_um or 'Dose (nM)', or give the setting "
                "dose_unit (--dose-unit uM; in a config, layout_options: {dose_unit: uM})"
            )
        return drug.dose


def _holds_something(others: dict[str, str]) -> bool:
    """Of a well with no compound or role. A time point is written beside unused wells too."""
    if "cell_line" in others:
        cells = others["cell_line"]
        return not is_missing(cells) and role_of_name(cells) not in (UNUSED, "untreated")
    return any(not is_missing(text) for name, text in others.items() if not re.match("time", name))
