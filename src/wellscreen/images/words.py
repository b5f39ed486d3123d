"""What people mean by the words in their own file and folder names."""

import re
from itertools import takewhile
from typing import Any

from wellscreen.images.found import natural

START, END = r"(?<![^\W_])", r"(?![^\W_])"

CHANNEL = re.compile(
    rf"{START}(?:e?[gryc]fp|dapi|hoechst|fitc|tritc|cy[357]|mcherry|dsred|tdtomato|texas[ _-]?red|"
    r"bright[ _-]?field|bf|dic|phase(?:[ _-]?contrast)?|green|red|orange|blue|nir|"
    rf"ch(?:annel)?[ _-]?\d+){END}",
    re.I,
)
PLATE = re.compile(rf"{START}plate(?:[ _-]?\d+[a-z]?|[ _-]?[a-z]){END}", re.I)
_STAGES = {"before": 0, "pre": 0, "baseline": 0, "start": 0, "after": 1, "post": 1, "end": 1, "final": 1}
_HOURS = {"min": 1 / 60, "h": 1, "d": 24, "w": 168}
_NUMBER = r"\d+(?:\.\d+)?"
# Words that say outright that this is one read among several. A capital D3 is a well.
READ = re.compile(
    rf"{START}(?:(?:day|hour|week|read|scan|measurement|time(?:[ _-]?point)?|tp)[ _-]?{_NUMBER}|"
    rf"(?:t|(?-i:d))\d+|t?{_NUMBER} ?(?:min|h|hrs?|hours?|d|days?|weeks?)|{'|'.join(_STAGES)}){END}",
    re.I,
)
DATE = re.compile(
    r"(?<!\d)(?:(?:20)?\d\d[01]\d[0-3]\d|20\d\d[-_.][01]\d[-_.][0-3]\d|\d\d[-.](?:\d\d|[A-Za-z]{3})[-.]20\d\d)"
    r"(?:[ _T-]+\d\d[-_.:]?\d\d(?:[-_.:]?\d\d)?)?(?!\d)"
)
_YEAR_LAST = re.compile(r"(\d\d)[-.](\d\d|[a-z]{3})[-.](20\d\d)")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def shared_start(lists: list[list[str]]) -> list[str]:
    columns = takewhile(lambda column: len(set(column)) == 1, zip(*lists, strict=False))
    return [column[0] for column in columns]


def elapsed_s(name: str) -> float | None:
    """From `day3`, `24h` and the like."""
    words = READ.findall(name.lower())
    match = len(words) == 1 and re.fullmatch(rf"(?:([dhw])\D*|t)?({_NUMBER}) ?(min|[dhw])?\D*", words[0])
    unit = match and (match[1] or match[3])
    return float(match[2]) * _HOURS[unit] * 3600 if match and unit else None


def in_time_order(names: list[str]) -> list[str]:
    """In dates such as 01-02-2024 the day comes first, unless one of them shows otherwise."""
    middles = [middle for name in names for _, middle, _ in _YEAR_LAST.findall(name.lower())]
    is_month_first = any(middle.isdecimal() and int(middle) > 12 for middle in middles)

    def year_first(date: re.Match[str]) -> str:
        day, month = date.group(2, 1) if is_month_first else date.group(1, 2)
        return f"{date[3]}-{_MONTHS.index(month) + 1 if month in _MONTHS else month}-{day}"

    def by_name(name: str) -> tuple[float, list[Any]]:
        stage = next((_STAGES[word] for word in READ.findall(name.lower()) if word in _STAGES), 0.5)
        return stage, natural(_YEAR_LAST.sub(year_first, name.lower()))

    if all(elapsed_s(name) is not None for name in names):
        return sorted(names, key=lambda name: (elapsed_s(name), name))
    return sorted(names, key=by_name)
