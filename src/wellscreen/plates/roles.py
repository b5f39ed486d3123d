"""The words that say what a well is for."""

import re
from collections.abc import Iterable

from wellscreen.plates.words import folded, squeezed

ROLES = ("treated", "vehicle", "untreated", "positive", "blank", "excluded")
# Not a role: such a well gets no row.
UNUSED = "unused"

_CONTROL = "(control|controls|ctrl|ctl|con)"
# Not DMF, which is also the drug dimethyl fumarate.
_SOLVENT = "dmso|vehicle|veh|solvent|ethanol|etoh|methanol|meoh|water|h2o|ddh2o|dh2o|d?pbs|saline|buffer"
# As a compound's name, as a dose or as a role.
_NAMES = {
    "vehicle": rf"(negative|neg)?({_SOLVENT}|{_CONTROL})({_SOLVENT}|{_CONTROL}|only|alone|in)*|mock",
    "untreated": rf"(untreated|nontreated|notreatment|nodrug|none|cellsonly|medium|media){_CONTROL}?",
    "positive": rf"(positive|pos){_CONTROL}",
    "blank": "blank|nocells?|cellfree|background",
    "excluded": "excluded?",
    UNUSED: "empty|unused|notused",
    # Cells in plain medium to some, and no cells to others.
    "": "(medium|media)only",
}
# Only in a column of roles, since a compound may be called so.
_ROLE_WORDS = {
    "treated": "treated|treatment|trt|sample|test|compound|drug|experimental",
    "vehicle": "negative|neg|nc",
    "positive": "positive|pos|pc",
    "excluded": "omit|omitted|ignore|skip",
}
_SHARE = re.compile(r"[\d.,]+ ?(%|x\b)|\b[vw]/v\b")


def role_of_name(text: str, vehicles: Iterable[str] = ()) -> str | None:
    """The role that a name such as `DMSO 0.1%` or `blank` stands for. None for a drug's name."""
    word = squeezed(_SHARE.sub("", folded(text)))
    if word and {word, squeezed(text)} & {squeezed(vehicle) for vehicle in vehicles}:
        return "vehicle"
    return next((role for role, pattern in _NAMES.items() if re.fullmatch(pattern, word)), None)


def parse_role(text: str) -> str | None:
    roles = (role for role, pattern in _ROLE_WORDS.items() if re.fullmatch(pattern, squeezed(text)))
    return next(roles, None) or role_of_name(text)
