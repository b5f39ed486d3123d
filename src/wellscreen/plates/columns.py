"""What the columns of a plate map mean, whatever they are called."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from wellscreen.errors import UserError
from wellscreen.plates.doses import header_unit, is_concentration, parse_unit
from wellscreen.plates.roles import parse_role
from wellscreen.plates.sheets import Entry
from wellscreen.plates.words import column_key, is_missing, squeezed

# Each meaning's headers without case or punctuation, best first.
_HEADERS = {
    "well": "well wellid wellname wells wellposition welllocation welladdress wellno destinationwell "
    "destwell position pos location address",
    "row": "row wellrow rowid rowname rowletter platerow",
    "column": "column col wellcolumn wellcol columnid colid columnnumber colnumber platecolumn",
    "plate": "plate plateid platename barcode platebarcode assayplatebarcode assayplate platenumber plateno "
    "platemapname destinationplate destinationplatename",
    "role": "role welltype wellrole controltype sampletype perttype type control",
    "cell_line": "cellline celllinename celllines celltype cells cell line",
    "growth_condition": "growthcondition growthconditions",
    "compound": "compound compoundname compounds drug drugname drugs agent cmpdname cmpd cpd gnumber "
    "inhibitor substance chemical pertiname perturbation compoundid drugid treatment treatmentname "
    "samplename sample",
    "unit": "doseunit doseunits concentrationunit concentrationunits concunit concunits unit units",
}
_NAMES = {meaning: headers.split() for meaning, headers in _HEADERS.items()}
_DOSE = re.compile(
    "(?:final|assay|drug|compound|cmpd|treatment|agent|pert)*(?:doses?|dosage|concentrations?|conc)(?:in)?(.*)"
)
_OF_A_DRUG = ("compound", "dose", "unit")
SPLITS_CURVES = ("cell_line", "growth_condition")


@dataclass(frozen=True, order=True)
class Meaning:
    name: str
    # Which of a well's drugs the column is about, from 1.
    drug: int = 1
    rank: int = 0


@dataclass(frozen=True)
class DrugColumns:
    compound: str | None
    # Several where one is for molar doses and one for the rest.
    doses: list[str]
    unit: str | None
    # For a column of doses that is headed by the drug's name.
    fixed_name: str = ""


@dataclass(frozen=True)
class Columns:
    # Headers by meaning: well, row, column, plate and role.
    keys: dict[str, str]
    drugs: list[DrugColumns]
    # Headers by the name that they get.
    others: dict[str, str]


@cache
def _recognise(header: str) -> Meaning | None:
    words = re.findall(r"[^\W\d_]+|\d+|%", column_key(header).removeprefix("metadata_"))
    numbers = [word for word in words if re.fullmatch("[1-9a-d]", word)]
    drug = ("abcd".find(numbers[0]) + 1 or int(numbers[0])) if len(numbers) == 1 else 1
    rest = "".join(word for word in words if word not in numbers)
    for name, headers in _NAMES.items():
        if rest in headers and len(numbers) <= (name in _OF_A_DRUG):
            return Meaning(name, drug, headers.index(rest))
    dose = _DOSE.fullmatch(rest)
    return Meaning("dose", drug) if dose and (not dose[1] or parse_unit(dose[1])) else None


def meaning_of(header: str, named: Mapping[str, str]) -> Meaning | None:
    """`named` is the user's word on it: a standard name for the file's header."""
    for standard, theirs in named.items():
        if squeezed(theirs) == squeezed(header):
            meaning = _recognise(standard)
            if meaning is None:
                raise UserError(f"'columns' can't name '{standard}'. Choose from: dose, {', '.join(_NAMES)}.")
            return Meaning(meaning.name, meaning.drug, -1)
    return _recognise(header)


def meanings_in(headers: Sequence[str], named: Mapping[str, str]) -> set[str]:
    return {meaning.name for header in headers if (meaning := meaning_of(header, named))}


def find_columns(entries: Sequence[Entry], named: Mapping[str, str], source: str) -> Columns:
    headers = list(entries[0])
    known = sorted((meaning, header) for header in headers if (meaning := meaning_of(header, named)))
    chosen: dict[tuple[str, int], list[str]] = {}
    best: dict[tuple[str, int], int] = {}
    for meaning, header in known:
        texts = {entry[header].text for entry in entries}
        # A column such as `type` may be about something else.
        if meaning.name == "role" and meaning.rank > 0 and any(map(_is_no_role, texts)):
            continue
        place = (meaning.name, meaning.drug)
        if best.setdefault(place, meaning.rank) == meaning.rank:
            chosen.setdefault(place, []).append(header)
    for (name, _), rivals in chosen.items():
        if name != "dose" and len(rivals) > 1:
            raise UserError(f"{source} has two columns for the {name}: {' and '.join(rivals)}. Rename one.")

    rest = [header for header in headers if all(header not in taken for taken in chosen.values())]
    drugs = _drug_columns(chosen) or _columns_named_after_drugs(rest)
    rest = [header for header in rest if all(header not in drug.doses for drug in drugs)]
    _check_drugs(drugs, rest, source)
    keys = {name: rivals[0] for (name, _), rivals in chosen.items() if name not in _OF_A_DRUG}
    others = {name: keys.pop(name) for name in SPLITS_CURVES if name in keys}
    for header in rest:
        if others.setdefault(column_key(header), header) != header:
            raise UserError(
                f"{source} has two columns that would be called '{column_key(header)}'. Rename one."
            )
    return Columns(keys, drugs, others)


def _is_no_role(text: str) -> bool:
    return not is_missing(text) and parse_role(text) is None


def _drug_columns(chosen: dict[tuple[str, int], list[str]]) -> list[DrugColumns]:
    def header(name: str, drug: int) -> str | None:
        return chosen.get((name, drug), [None])[0]

    drugs = sorted({drug for name, drug in chosen if name in ("compound", "dose")})
    shared_unit = header("unit", 1) if all(name != "unit" or drug == 1 for name, drug in chosen) else None
    return [
        DrugColumns(
            header("compound", drug), chosen.get(("dose", drug), []), header("unit", drug) or shared_unit
        )
        for drug in drugs
    ]


def _columns_named_after_drugs(headers: list[str]) -> list[DrugColumns]:
    """Such as `Paclitaxel (nM)`, but not `Size (nm)`, in a map with no column of compounds or doses."""
    matches = [re.fullmatch(r"(.+?) ?[(\[].*[)\]]", header) for header in headers]
    return [
        DrugColumns(None, [match[0]], None, match[1])
        for match in matches
        if match and is_concentration(header_unit(match[0])) and not re.search(r"m[)\]]$", match[0])
    ]


def _check_drugs(drugs: list[DrugColumns], unknown: list[str], source: str) -> None:
    """An unrecognised column of compounds or doses would give wrong curves or none."""
    like_doses = [
        header for header in unknown if re.search("dos[ei]|[ck]on[cz]", header, re.I) or header_unit(header)
    ]
    for drug in drugs:
        if not drug.doses and like_doses:
            lacking, candidates = "dose", like_doses
        elif drug.compound is None and not drug.fixed_name and unknown:
            lacking, candidates = "compound", unknown
        elif drug.compound is None and not drug.fixed_name and len(drugs) > 1:
            raise UserError(
                f"{source} has doses under '{drug.doses[0]}' and no compound for them. "
                "Give each drug a column, such as 'compound' and 'compound_2'."
            )
        else:
            continue
        raise UserError(
            f"{source} has no column that is clearly the {lacking}. Call one '{lacking}', or name it with "
            f"the setting columns: {{{lacking}: {candidates[0]}}}."
        )
