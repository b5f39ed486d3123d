"""The `dose_response` section of the config."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from wellscreen.errors import UserError
from wellscreen.plates.wells import parse_well
from wellscreen.schema import REQUIRED, Checked, setting, suggestion

DEFAULT_METRICS = ("coverage_pct", "invasion_depth_um", "total_length_um", "mean_branch_length_um")
# What the cells are and how they are grown. Curves are split by these unless `group_by` says otherwise.
CULTURE_COLUMNS = ("cell_line", "growth_condition", "condition")
# These always split curves.
_READOUT = ("time", "channel", "metric")
_NOT_GROUPS = ("well", "role", "dose", "dose_um", "dose_unit", "elapsed_h", *_READOUT)


@dataclass(frozen=True)
class FixedParameters:
    top: float | None = setting(
        None,
        "Hold the untreated level here: in percent of the vehicle wells, or in `wellscreen fit` in the "
        "table's unit unless it is normalised.",
        above=0,
    )
    bottom: float | None = setting(None, "Hold the level at endless dose here, in the same unit as `top`.")
    hill: float | None = setting(None, "Hold the Hill slope here; it is positive for any curve.", above=0)

    def __post_init__(self) -> None:
        if self.top is not None and self.top == self.bottom:
            raise UserError("'dose_response.fixed' holds top and bottom at one value. Free one of them.")

    @property
    def free_count(self) -> int:
        return 1 + [self.top, self.bottom, self.hill].count(None)


@dataclass(frozen=True)
class Exclusion:
    wells: tuple[str, ...] = setting(REQUIRED, "The wells to leave out, such as [B03, B04].")
    reason: str = setting(REQUIRED, "Why they are left out. The report shows it.")
    plate: str | None = setting(None, "Their plate. Without it, they are left out of every plate.")

    def __post_init__(self) -> None:
        for well in self.wells:
            if parse_well(well) is None:
                raise UserError(f"'{well}' in 'dose_response.exclude' is no well. List them as [B03, B04].")


@dataclass(frozen=True)
class DoseResponseSettings(Checked):
    group_by: tuple[str, ...] = setting(
        (),
        "Columns of the plate map; each combination of their values gets a curve. "
        "By default the compound, and the cell line and growth condition where the map has them.",
    )
    compare: str | None = setting(None, "The column between whose values log IC50s get Welch's test.")
    pairs: tuple[tuple[str, ...], ...] = setting(
        (), "Which values of `compare` to test, such as [[SiHa, CaSki]]. By default every pair."
    )
    metrics: tuple[str, ...] = setting(
        (),
        "What to fit, each as `metric` or `channel_metric`. "
        f"By default those of {', '.join(DEFAULT_METRICS)} that are measured.",
    )
    times: tuple[int, ...] = setting((), "The reads to fit, counted from 1. By default all.", minimum=1)
    normalise: Literal["auto", "always", "never"] = setting(
        "auto", "Fit percent of each plate's vehicle wells. `auto` does so for curves that span plates."
    )
    subtract_blank: bool = setting(
        False, "Subtract the mean of a plate's blank wells before fitting: a culture's own, if it has any."
    )
    fixed: FixedParameters = setting(FixedParameters(), "Parameters to hold instead of fitting them.")
    robust: bool = setting(False, "Find outlying wells with a robust fit, name them and fit without them.")
    exclude: tuple[Exclusion, ...] = setting((), "Wells to leave out of the statistics, with the reason.")
    reference: str | None = setting(
        None,
        "A table of manual measurements to check against: `well`, a column for each `channel_metric` or "
        "`metric`, and `plate` and `time` where there are several.",
        names_file=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if any(len(pair) != 2 or pair[0] == pair[1] for pair in self.pairs):
            raise UserError("Write 'dose_response.pairs' as pairs of different values: [[a, b], [a, c]].")
        if self.pairs and self.compare is None:
            raise UserError("'dose_response.pairs' needs 'dose_response.compare', the column they are in.")

    @property
    def named_columns(self) -> list[str]:
        return list(dict.fromkeys([*self.group_by, *([self.compare] if self.compare else [])]))

    def fits_metric(self, channel: str, metric: str) -> bool:
        return not {metric, f"{channel}_{metric}"}.isdisjoint(self.metrics or DEFAULT_METRICS)


def check_settings(
    settings: DoseResponseSettings, columns: Sequence[str], channel_metrics: Mapping[str, Sequence[str]]
) -> None:
    """Raise UserError for a column or a metric that the screen doesn't have."""
    groups = [name for name in dict.fromkeys(["plate", *columns]) if name not in _NOT_GROUPS]
    _check_names("group_by", [name for name in settings.group_by if name not in _READOUT], groups, "column")
    _check_names("compare", [settings.compare] if settings.compare else [], groups, "column")
    check_metrics(settings, channel_metrics)


def check_metrics(settings: DoseResponseSettings, channel_metrics: Mapping[str, Sequence[str]]) -> None:
    metrics = [
        name
        for channel, names in channel_metrics.items()
        for metric in names
        for name in (metric, f"{channel}_{metric}")
    ]
    _check_names("metrics", settings.metrics, list(dict.fromkeys(metrics)), "measured metric")


def _check_names(key: str, names: Iterable[str], choices: Sequence[str], kind: str) -> None:
    for name in names:
        if name in choices:
            continue
        fault = "can't split curves" if name in _NOT_GROUPS else f"is no {kind}"
        raise UserError(f"'dose_response.{key}' names '{name}', which {fault}. {suggestion(name, choices)}")
