"""Doses and their units."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from wellscreen.plates.notation import NUMBER, Notation
from wellscreen.plates.words import folded, is_missing, squeezed

MICROMOLAR = "µM"


class Unit(NamedTuple):
    # Only units of one kind convert into each other.
    kind: str
    power_of_ten: int


class Dose(NamedTuple):
    amount: float
    # A key of UNITS, or "" where none is stated.
    unit: str


_PREFIXES = {"": ("", 0), "m": ("milli", -3), "µ": ("micro", -6), "n": ("nano", -9), "p": ("pico", -12)}
_VOLUMES = {"L": 0, "dL": -1, "mL": -3, "µL": -6}
UNITS = {
    **{f"{prefix}M": Unit("molar", power) for prefix, (_, power) in _PREFIXES.items()},
    "fM": Unit("molar", -15),
    **{
        f"{prefix}g/{volume}": Unit("mass", power - per)
        for prefix, (_, power) in _PREFIXES.items()
        for volume, per in _VOLUMES.items()
    },
    **{name: Unit(name, 0) for name in ("%", "U/mL", "IU/mL", "mg/kg", "ppm", "Gy", "MOI", "X", "nL", "µL")},
}
_SPELLINGS = {
    **{squeezed(name): name for name in UNITS},
    **{squeezed(f"{prefix}mol/L"): f"{prefix}M" for prefix in _PREFIXES},
    **{f"{word}molar": f"{prefix}M" for prefix, (word, _) in _PREFIXES.items()},
    **dict.fromkeys(("%vv", "%wv", "percent", "pct"), "%"),
    "mcgml": "µg/mL",
    "microm": MICROMOLAR,
}
# What is left of µ in a file that was saved in another encoding. Without it, µM would read as M.
_LOST_LETTER = re.compile(r"[?\ufffd] ?[a-z]")
_DOSE = re.compile(rf"({NUMBER})(?: ?[x×*] ?10\^([-+−]?\d{{1,2}}))? ?(\D*)")
_NAMED_DOSE = (
    re.compile(r"(?P<name>.+?)[\s_,:;@(]+(?P<dose>\d[\d.,]*(?:[eE]-?\d+)? ?(?P<unit>[^\d\s()]+))\)?"),
    re.compile(r"(?P<dose>\d[\d.,]*(?:[eE]-?\d+)? ?(?P<unit>[^\d\s_]+))[\s_]+(?P<name>.+)"),
)


def parse_unit(text: str) -> str | None:
    """The usual spelling of a unit: `µM` for `um`, `(uM)` or `µmol/l`."""
    if _LOST_LETTER.search(folded(text)):
        return None
    return _SPELLINGS.get(squeezed(re.sub(r"(?<=[\s_])per(?=[\s_])", "", folded(text))))


def unit_or_nothing(text: str) -> str:
    unit = "" if is_missing(text) else parse_unit(text)
    if unit is None:
        raise ValueError("is not a known unit. Use one such as nM, uM, mM, ng/mL or %")
    return unit


def is_concentration(unit: str | None) -> bool:
    return unit in UNITS and UNITS[unit].kind in ("molar", "mass")


def header_unit(header: str) -> str | None:
    """The unit at the end of a column's name: `Dose (nM)`, `dose_ng_ml`, `CONCuM`."""
    if re.search(r"(?<![a-z])log|10\W*[-−^e]", folded(header)) or _LOST_LETTER.search(folded(header)):
        return None
    words = re.split(r"[^\w%]+|_|(?<=conc)(?!en)|(?<=dose)|(?<=concentration)", folded(header))
    words = [word for word in words if word and not word.isdigit()]
    return next((unit for at in range(1, len(words)) if (unit := parse_unit(" ".join(words[at:])))), None)


def parse_dose(text: str, notation: Notation | None = None) -> Dose:
    """Read `10`, `10 nM` or `2,5µg/ml`. Raises ValueError as `Notation.number` does."""
    notation = notation or Notation()
    # Folding would turn the superscript of 10⁻³ into plain digits.
    match = None if re.search("[⁰¹²³⁴-⁹]", text) else _DOSE.fullmatch(folded(text))
    if not match:
        raise ValueError("is not a dose. Write a number, with or without a unit, such as 0.5 or 10 nM")
    unit = parse_unit(match[3]) if match[3] else ""
    if unit is None:
        raise ValueError("has a unit that isn't known. Use one such as nM, uM, mM, ng/mL or %")
    amount = notation.number(match[1]) * 10.0 ** notation.number(match[2] or "0")
    if amount < 0:
        raise ValueError("is below zero. Give the dose itself, not its logarithm")
    return Dose(abs(amount), unit)


def split_name_and_dose(text: str) -> tuple[str, str] | None:
    """The two parts of `paclitaxel 10 nM` or `10 nM paclitaxel`."""
    for pattern in _NAMED_DOSE:
        if (match := pattern.fullmatch(text)) and is_concentration(parse_unit(match["unit"])):
            return match["name"], match["dose"]
    return None


def convert(dose: Dose, unit: str) -> float:
    """The amount in another unit of its kind, rounded so that 100 nM and 0.1 µM are the same number."""
    return float(f"{dose.amount * 10.0 ** (UNITS[dose.unit].power_of_ten - UNITS[unit].power_of_ten):.12g}")


def common_units(units: Iterable[str]) -> dict[str, str]:
    """For each unit, the one to give all of its kind in: itself if alone, else µM or the smallest."""
    kinds: dict[str, list[str]] = {}
    for unit in sorted(set(units) - {""}, key=lambda unit: (UNITS[unit], unit)):
        kinds.setdefault(UNITS[unit].kind, []).append(unit)
    return {
        unit: MICROMOLAR if kind == "molar" and len(members) > 1 else members[0]
        for kind, members in kinds.items()
        for unit in members
    }
