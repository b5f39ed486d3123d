"""Fits each series of wells: on one scale, across its experiments, and with its losses stated."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from wellscreen.dose_response.curve import NAN, CurveFit, fit_curves, shortfall
from wellscreen.dose_response.models import Index
from wellscreen.dose_response.outliers import outlying_replicates, robust_outliers
from wellscreen.dose_response.results import FROM_PLATES
from wellscreen.dose_response.rows import BLOCK, Rows, counted, listed
from wellscreen.dose_response.series import NO_VEHICLE, Series, losses, normalise
from wellscreen.dose_response.settings import DoseResponseSettings
from wellscreen.dose_response.uncertainty import t_95

OUTLIER = "outlier of the robust fit"


@dataclass
class Curve:
    series: Series
    fit: CurveFit
    # Each experiment by itself, where there are several.
    experiments: dict[str, CurveFit] = field(default_factory=dict)
    # Each plate by itself, where there are several and none has an experiment.
    plates: list[CurveFit] = field(default_factory=list)
    # How many experiments the IC50's interval rests on.
    n_experiments: int = 1
    # For each plate whose time is known.
    elapsed_h: list[float] = field(default_factory=list)

    @property
    def wells(self) -> Index:
        return self.series.rows[self.series.used]


def fit_series(rows: Rows, all_series: Sequence[Series], settings: DoseResponseSettings) -> list[Curve]:
    if settings.robust:
        _leave_out_outliers(rows, all_series, settings)
    for series in all_series:
        _normalise(rows, series, settings)
    observations = [series.observations(rows, series.used) for series in all_series]
    curves = list(map(Curve, all_series, fit_curves(observations, settings.fixed)))
    _fit_experiments(rows, curves, settings)
    _fit_plates(rows, curves, settings)
    for curve, observed in zip(curves, observations, strict=True):
        if len(curve.experiments) > 1:
            _pool_experiments(curve)
        if curve.plates:
            _widen_for_plates(curve)
        _note_losses(rows, curve)
        _note_scale(rows, curve, settings)
        _note_times(rows, curve)
        _note_outliers(rows, curve, curve.wells[outlying_replicates(observed)])
        curve.fit.notes += curve.series.notes
    return curves


def _normalise(rows: Rows, series: Series, settings: DoseResponseSettings, *, robust: bool = False) -> None:
    if settings.normalise != "never":
        normalise(
            rows, series, always=settings.normalise == "always", centre=np.median if robust else np.mean
        )


def _leave_out_outliers(rows: Rows, all_series: Sequence[Series], settings: DoseResponseSettings) -> None:
    """Experiments may truly differ, so each has its own robust curve."""
    parts = []
    for series in all_series:
        _normalise(rows, series, settings, robust=True)
        for chosen in _split(rows, series, "experiment").values():
            if not shortfall(rows["dose"][series.rows[chosen]], settings.fixed):
                parts.append((series, chosen))
    found = robust_outliers([series.observations(rows, chosen) for series, chosen in parts], settings.fixed)
    for (series, chosen), is_outlier in zip(parts, found, strict=True):
        positions = np.flatnonzero(chosen)[is_outlier]
        series.left_out[positions] = OUTLIER
        for row in series.rows[positions, None]:
            message = f"{series.title()}: {rows.names(row)} is an {OUTLIER}, and is left out of it."
            rows.warn("outlier", message, row)


def _split(rows: Rows, series: Series, column: str) -> dict[str, np.ndarray]:
    """For each value of the column, the series' wells that have it and are in use."""
    labels, used = rows[column][series.rows], series.used
    return {name: used & (labels == name) for name in sorted(set(labels[used]))}


def _fit_experiments(rows: Rows, curves: Sequence[Curve], settings: DoseResponseSettings) -> None:
    parts = [
        (curve, name, curve.series.observations(rows, chosen))
        for curve in curves
        if len(experiments := _split(rows, curve.series, "experiment")) > 1
        for name, chosen in experiments.items()
    ]
    fits = fit_curves([observed for _, _, observed in parts], settings.fixed)
    for (curve, name, _), fit in zip(parts, fits, strict=True):
        curve.experiments[name] = fit


def _fit_plates(rows: Rows, curves: Sequence[Curve], settings: DoseResponseSettings) -> None:
    parts = [
        (curve, curve.series.observations(rows, chosen))
        for curve in curves
        if len(plates := _split(rows, curve.series, BLOCK)) > 1 and not rows["experiment"][curve.wells].any()
        for chosen in plates.values()
    ]
    fits = fit_curves([observed for _, observed in parts], settings.fixed)
    for (curve, _), fit in zip(parts, fits, strict=True):
        curve.plates.append(fit)


def _widen_for_plates(curve: Curve) -> None:
    """Plates with no `experiment` may be from different days, which a test among so few seldom shows."""
    fit = curve.fit
    se, margin, _ = _scatter([part.log_ec50 for part in curve.plates])
    if margin > t_95(fit.df) * fit.log_ec50_se:
        fit.log_ec50_se = se
        fit.log_ec50_low, fit.log_ec50_high = _widened(
            fit.log_ec50, margin, fit.log_ec50_low, fit.log_ec50_high
        )
    se, margin, count = _scatter([part.log_ic50 for part in curve.plates])
    if margin > t_95(fit.df) * fit.log_ic50_se:
        fit.log_ic50_se, fit.df = se, count - 1
        fit.log_ic50_low, fit.log_ic50_high = _widened(
            fit.log_ic50, margin, fit.log_ic50_low, fit.log_ic50_high
        )
        fit.notes.append(FROM_PLATES)


def _scatter(values: Sequence[float]) -> tuple[float, float, int]:
    """The standard error of the known values' mean, its 95% margin, and their number."""
    known = list(filter(math.isfinite, values))
    mean, se, _, high = _mean_with_limits(known) if len(known) > 1 else (NAN,) * 4
    return se, high - mean, len(known)


def _widened(estimate: float, margin: float, low: float, high: float) -> tuple[float, float]:
    """An open limit stays open."""
    return float(np.minimum(low, estimate - margin)), float(np.maximum(high, estimate + margin))


def _pool_experiments(curve: Curve) -> None:
    """A fit's own interval knows nothing of day-to-day scatter, so the experiments' estimates replace it."""
    fit = curve.fit
    parts = {name: part for name, part in curve.experiments.items() if part.status != "too_few"}
    if unfitted := [name for name in curve.experiments if name not in parts]:
        fit.notes.append(f"too few doses to fit experiment {listed(unfitted)} alone")
    if len(parts) < 2:
        if fit.status != "too_few":
            fit.loosen("its interval leaves out the scatter between experiments")
        return
    curve.n_experiments = len(parts)
    ec50s = [part.log_ec50 for part in parts.values()]
    if math.isfinite(fit.log_ec50):
        mean, fit.log_ec50_se, fit.log_ec50_low, fit.log_ec50_high = _mean_with_limits(ec50s)
        fit.log_ec50 = mean if math.isfinite(mean) else fit.log_ec50
    lacking = {name: part for name, part in parts.items() if math.isnan(part.log_ic50)}
    if not lacking:
        _average_ic50s(fit, list(parts.values()))
    elif math.isfinite(fit.log_ic50):
        _bound_ic50(fit, list(parts.values()))
    if lacking and (len(lacking) < len(parts) or math.isfinite(fit.log_ic50)):
        fit.loosen(
            f"no IC50 in experiment {listed(f'{name} ({part.status})' for name, part in lacking.items())}"
        )


def _mean_with_limits(values: Sequence[float]) -> tuple[float, float, float, float]:
    mean, se = float(np.mean(values)), float(np.std(values, ddof=1)) / math.sqrt(len(values))
    return mean, se, mean - t_95(len(values) - 1) * se, mean + t_95(len(values) - 1) * se


def _average_ic50s(fit: CurveFit, parts: Sequence[CurveFit]) -> None:
    estimates = _mean_with_limits([part.log_ic50 for part in parts])
    fit.log_ic50, fit.log_ic50_se, fit.log_ic50_low, fit.log_ic50_high = estimates
    is_firm = fit.status == "ok" or all(part.status == "ok" for part in parts)
    fit.notes = [note for note in fit.notes if "limit on the IC50" not in note]
    if fit.status not in ("ok", "loose"):
        fit.notes = [f"all wells together give `{fit.status}`"]
    fit.status, fit.ic50_beyond, fit.df = "ok" if is_firm else "loose", "", len(parts) - 1
    fit.notes.append(
        f"the IC50 is the geometric mean of {len(parts)} experiments, with limits from their scatter"
    )
    if shaky := sum(part.status == "loose" for part in parts):
        fit.notes.append(f"loose in {counted(shaky, 'experiment')}")
    if fit.log_ic50_se < 1e-9:
        fit.log_ic50_se = fit.log_ic50_low = fit.log_ic50_high = NAN
        fit.loosen("the experiments give the very same IC50, so check that they are not copies")


def _bound_ic50(fit: CurveFit, parts: Sequence[CurveFit]) -> None:
    """An experiment with no IC50 counts at the end of its doses, and opens the interval on that side."""
    ends = [part.lowest_dose if part.status == "below_range" else part.highest_dose for part in parts]
    pairs = zip(parts, np.log10(ends), strict=True)
    _, _, low, high = _mean_with_limits([end if math.isnan(p.log_ic50) else p.log_ic50 for p, end in pairs])
    statuses = {part.status for part in parts} - {"ok", "loose"}
    fit.log_ic50_se = NAN
    fit.log_ic50_low = NAN if "below_range" in statuses else float(np.minimum(low, fit.log_ic50_low))
    fit.log_ic50_high = NAN if statuses - {"below_range"} else float(np.maximum(high, fit.log_ic50_high))


def _note_losses(rows: Rows, curve: Curve) -> None:
    series = curve.series
    notes, is_depleted = losses(rows, series)
    curve.fit.notes += notes
    if is_depleted:
        curve.fit.loosen("a dose lost half its wells or more")
    unscaled = series.rows[series.left_out == NO_VEHICLE]
    for block in np.unique(rows[BLOCK][unscaled]):
        message = f"{series.title()}: this plate has no usable vehicle well, so it is left out of the curve."
        rows.warn("no_vehicle", message, unscaled[rows[BLOCK][unscaled] == block])


def _note_scale(rows: Rows, curve: Curve, settings: DoseResponseSettings) -> None:
    fit, series, wells = curve.fit, curve.series, curve.wells
    plates, is_vehicle = len(set(rows[BLOCK][wells])), rows["dose"][wells] == 0
    if series.gains is not None and plates > 1:
        fit.notes.append(f"{plates} plates, each normalised to its own vehicle wells")
    is_wanted = settings.normalise == "always" or (settings.normalise == "auto" and plates > 1)
    if series.gains is None and is_wanted and len(wells):
        fit.loosen("not normalised, for want of vehicle wells that are clearly above 0")
    if fit.uncertainty and fit.uncertainty.plates_differ and curve.n_experiments == 1:
        message = "the plates differ in potency more than their wells explain, so the interval is widened"
        fit.notes.append(message)
        remedy = "If they are independent repeats, give each its `experiment`."
        rows.warn("plates_differ", f"{series.title()}: {message}. {remedy}", wells)
    if (top := settings.fixed.top) is not None and is_vehicle.any():
        level = series.responses(rows)[series.used][is_vehicle].mean()
        if abs(level - top) > 0.25 * top:
            fit.loosen(f"top is held at {top:g}, but the vehicle wells average {level:.4g}")


def are_far_apart(hours: Sequence[float]) -> bool:
    """By more than 10%, and by more than the quarter of an hour that reading a plate may take."""
    return len(hours) > 1 and max(hours) - min(hours) > max(0.1 * min(hours), 0.25)


def _note_times(rows: Rows, curve: Curve) -> None:
    wells = curve.wells[np.isfinite(rows["elapsed_h"][curve.wells])]
    blocks, hours = rows[BLOCK][wells], rows["elapsed_h"][wells]
    curve.elapsed_h = [float(np.median(hours[blocks == block])) for block in np.unique(blocks)]
    if are_far_apart(curve.elapsed_h):
        message = f"pools reads from {min(curve.elapsed_h):.3g} h to {max(curve.elapsed_h):.3g} h"
        curve.fit.notes.append(message)
        rows.warn("elapsed_time", f"{curve.series.title()} {message}, more than 10% apart.", wells)


def _note_outliers(rows: Rows, curve: Curve, outliers: Index) -> None:
    if len(outliers):
        curve.fit.notes.append(f"outlying, but in the fit: {rows.names(outliers)}")
    for row in outliers[:, None]:
        # A shared vehicle well gets one finding, not one for each curve.
        subject = rows["metric"][row[0]] if rows["well"][row[0]] else curve.series.title()
        message = (
            f"{subject}: {rows.names(row)} is far from its replicates. It stays in unless you exclude it."
        )
        rows.warn("outlier", message, row)
