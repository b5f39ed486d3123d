"""Fits dose-response curves: status, IC50, EC50 and their limits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from wellscreen.dose_response.models import Array, Ec50Model, Ic50Model, summarise
from wellscreen.dose_response.profile import profile_limits
from wellscreen.dose_response.search import LN10, Optimum, batches
from wellscreen.dose_response.settings import FixedParameters
from wellscreen.dose_response.shape import Shape, best_shapes, refine
from wellscreen.dose_response.uncertainty import Observations, Uncertainty, f_test, t_95, uncertainty_of
from wellscreen.errors import UserError

Status = Literal["ok", "loose", "not_reached", "below_range", "flat", "rising", "too_few"]
NAN = math.nan
ALL_FREE = FixedParameters()
# Near a step the Jacobian says little. Its SE gives way to the profile's beyond this factor.
SE_DISAGREEMENT = 3.0


@dataclass
class CurveFit:
    """Logarithms are base 10, of the dose in its own unit. What the data don't give is NaN.

    Only `ok` and `loose` curves have an IC50. Beside an estimate, a limit that is NaN is open.
    """

    n: int
    status: Status
    notes: list[str] = field(default_factory=list)
    top: float = NAN
    bottom: float = NAN
    hill: float = NAN
    log_ic50: float = NAN
    log_ic50_se: float = NAN
    log_ic50_low: float = NAN
    log_ic50_high: float = NAN
    log_ec50: float = NAN
    log_ec50_se: float = NAN
    log_ec50_low: float = NAN
    log_ec50_high: float = NAN
    ic50_beyond: Literal["", ">", "<"] = ""
    # The fitted fall at the highest dose, in percent of the top. Negative for a rise.
    max_effect_pct: float = NAN
    # The mean of curve / top over log dose: 1 for no effect.
    auc: float = NAN
    r2: float = NAN
    rss: float = NAN
    df: float = NAN
    p_flat: float = NAN
    lowest_dose: float = NAN
    highest_dose: float = NAN
    uncertainty: Uncertainty | None = field(default=None, repr=False, compare=False)

    @property
    def ic50(self) -> float:
        return 10**self.log_ic50

    @property
    def note(self) -> str:
        return "; ".join(self.notes)

    def loosen(self, reason: str) -> None:
        self.notes.append(reason)
        if self.status == "ok":
            self.status = "loose"


def fit_curve(doses: ArrayLike, responses: ArrayLike, *, fixed: FixedParameters = ALL_FREE) -> CurveFit:
    """Fit the four-parameter model to one value for each well. Wells at dose 0 are the controls.

    The IC50 is the dose at which the curve is half its top, with 95% profile-likelihood limits. For
    many curves, or for missing values, plates and experiments, use `fit_table`: it is far quicker too.
    """
    doses, responses = np.asarray(doses, float), np.asarray(responses, float)
    if doses.ndim != 1 or doses.shape != responses.shape:
        raise UserError(f"Give one response for each dose, not {responses.shape} for {doses.shape}.")
    if not (np.isfinite(doses).all() and np.isfinite(responses).all()) or (doses < 0).any():
        raise UserError("Doses and responses must be finite, and doses 0 or more, not logarithms.")
    return fit_curves([Observations(doses, responses)], fixed)[0]


def shortfall(doses: Array, fixed: FixedParameters) -> str:
    """Why these doses are too few for a fit, or "" if they aren't."""
    count, needed = len(np.unique(doses[doses > 0])), max(fixed.free_count, 2)
    if count < needed:
        return f"{count} of the {needed} doses above 0 that a fit needs"
    return "" if len(doses) > fixed.free_count else "no well to spare for estimating the noise"


def fit_curves(curves: Sequence[Observations], fixed: FixedParameters) -> list[CurveFit]:
    fits = [_unfitted(curve, fixed) for curve in curves]
    chosen = [(fit, curve) for fit, curve in zip(fits, curves, strict=True) if not fit.notes]
    shapes = best_shapes([summarise(curve.doses, curve.responses) for _, curve in chosen], fixed)
    for (fit, curve), shape in zip(chosen, shapes, strict=True):
        _describe(fit, shape, curve)
    fitted = [(fit, fit.uncertainty) for fit in fits if fit.uncertainty is not None]
    _add_ic50s([pair for pair in fitted if pair[0].status in ("ok", "loose")], fixed)
    _add_ec50_limits([pair for pair in fitted if math.isfinite(pair[0].log_ec50)], fixed)
    return fits


def _unfitted(curve: Observations, fixed: FixedParameters) -> CurveFit:
    reason, dosed = shortfall(curve.doses, fixed), curve.doses[curve.doses > 0]
    fit = CurveFit(len(curve.doses), "too_few", [reason] if reason else [])
    if len(dosed):
        fit.lowest_dose, fit.highest_dose = float(dosed.min()), float(dosed.max())
    return fit


def _describe(fit: CurveFit, shape: Shape, curve: Observations) -> None:
    levels, fixed = shape.levels, shape.fixed
    mean = float(levels.weight @ levels.mean) / fit.n
    total = levels.within + float(levels.weight @ (levels.mean - mean) ** 2)
    fit.df = fit.n - fixed.free_count
    if fixed.top is None:
        fit.p_flat = f_test(total, shape.rss, fixed.free_count - 1, int(fit.df))
    else:
        about_top = total + fit.n * (mean - shape.top) ** 2
        fit.p_flat = f_test(about_top, shape.rss, fixed.free_count, int(fit.df))
    if fit.p_flat < 0.05:
        shape = refine(shape) if shape.form == "sigmoid" else shape
        fit.uncertainty = uncertainty_of(shape, curve)
        fit.df = fit.uncertainty.df
        _classify(fit, shape)
        _add_parameters(fit, shape)
    else:
        fit.status = "flat"
        fit.notes.append(f"the doses explain no more than a constant does (F-test p = {fit.p_flat:.2g})")
    fit.rss = shape.rss * levels.scale**2
    fit.r2 = 1 - shape.rss / total if total > 1e-20 else NAN
    if _lacks_fit(shape, total):
        fit.notes.append("the model misses the doses' means by more than their replicates explain")
    if levels.weight[0] == 0 and fixed.top is None:
        fit.notes.append("no vehicle wells, so the untreated level rests on the lowest doses")


def _lacks_fit(shape: Shape, total: float) -> bool:
    """Beyond doubt, and by enough to see: a hump, two phases, or a parameter held at the wrong value."""
    means, wells = np.count_nonzero(shape.levels.weight), round(shape.levels.weight.sum())
    p = f_test(shape.rss, shape.levels.within, int(means) - shape.fixed.free_count, wells - int(means))
    return p < 0.001 and shape.lack_of_fit > 0.02 * total


def _classify(fit: CurveFit, shape: Shape) -> None:
    half, first, last = shape.untreated / 2, shape.fitted[1], shape.fitted[-1]
    if shape.bottom > shape.top:
        fit.status, reason = "rising", "the response rises with dose"
    elif half <= 0:
        fit.status, reason = "not_reached", "the untreated level is not above 0, so nothing halves it"
    elif last >= half:
        fit.status, fit.ic50_beyond = "not_reached", ">"
        reason = f"still {50 * last / half:.0f}% of the untreated level at the highest dose"
    elif shape.form == "no_top":
        fit.status, reason = "below_range", "the fall begins below the lowest dose"
    elif first < half:
        fit.status, fit.ic50_beyond = "below_range", "<"
        reason = "already below half of the untreated level at the lowest dose"
    else:
        fit.status = "ok"
        return
    fit.notes.append(reason)


def _add_parameters(fit: CurveFit, shape: Shape) -> None:
    levels, top, last = shape.levels, shape.untreated, shape.fitted[-1]
    if shape.form != "no_top":
        fit.top = top * levels.scale
    if shape.form != "no_top" and top > 0:
        fit.max_effect_pct = 100 * (1 - last / top)
        fit.auc = _mean_height(shape) / top
    if shape.form == "step":
        fit.loosen("a step: too few doses lie on the slope to give a Hill slope or an EC50")
        if abs(last - shape.fitted[-2]) < 1e-3 * abs(top - last):
            fit.bottom = last * levels.scale
        return
    fit.hill = shape.slope / LN10
    if shape.form != "no_bottom":
        fit.bottom = shape.bottom * levels.scale
    if shape.form == "sigmoid":
        fit.log_ec50 = shape.x_ec50 + levels.centre
        if not levels.x[1] <= shape.x_ec50 <= levels.x[-1]:
            fit.notes.append("the EC50 lies outside the doses")
    else:
        fit.notes.append(f"no plateau at {'low' if shape.form == 'no_top' else 'high'} doses, so no EC50")


def _mean_height(shape: Shape) -> float:
    x = shape.levels.x[1:]
    if shape.form == "step":
        return float(np.trapezoid(shape.fitted[1:], x) / (x[-1] - x[0]))
    ends = shape.offset + shape.slope * x[[0, -1]]
    rest, effect = -np.diff(np.logaddexp(0, -ends))[0], np.diff(np.logaddexp(0, ends))[0]
    return float((shape.top * rest + shape.bottom * effect) / (ends[1] - ends[0]))


def _limits(kind: type[Ec50Model], errors: Sequence[Uncertainty], fixed: FixedParameters) -> Array:
    """(curve, 3): the standard error, and the lower and upper log dose, NaN where open."""
    result = np.empty((len(errors), 3))
    for positions in batches([error.shape.levels for error in errors]):
        rows = []
        for error in (errors[position] for position in positions):
            shape = error.shape
            if kind is Ic50Model:
                estimate, offset, gradient = shape.x_ic50, shape.offset_at_ic50, error.ic50_gradient
            else:
                estimate, offset, gradient = shape.x_ec50, 0.0, error.ec50_gradient
            se = error.standard_error(gradient) if shape.form != "step" else 0.05
            start = [offset, shape.slope, shape.lack_of_fit]
            spread = [error.allowance(gradient), se, t_95(error.df)]
            rows.append([*start, estimate, *spread, shape.levels.centre])
        offsets, slopes, rss, estimates, allowances, ses, ts, centres = np.array(rows).T
        model = kind.of([errors[position].shape.levels for position in positions], fixed)
        guesses = np.clip(ses * ts, 1e-9, 0.3)
        limits = profile_limits(model, Optimum(offsets, slopes, rss), estimates, allowances, guesses)
        result[positions] = np.vstack([ses, np.where(np.isfinite(limits), limits + centres, NAN)]).T
    return result


def _add_ic50s(curves: Sequence[tuple[CurveFit, Uncertainty]], fixed: FixedParameters) -> None:
    limits = _limits(Ic50Model, [error for _, error in curves], fixed).tolist()
    for (fit, error), (se, low, high) in zip(curves, limits, strict=True):
        shape = error.shape
        fit.log_ic50, fit.log_ic50_low, fit.log_ic50_high = shape.x_ic50 + shape.levels.centre, low, high
        if shape.form == "step":
            # Any step in the gap fits as well, so the IC50 is read off the line between its two doses.
            x = np.interp(-shape.untreated / 2, -shape.fitted[1:], shape.levels.x[1:])
            fit.log_ic50 = float(np.fmin(np.fmax(x + shape.levels.centre, low), high))
        else:
            from_profile = (high - low) / (2 * t_95(error.df))
            is_degenerate = se > SE_DISAGREEMENT * from_profile or from_profile > SE_DISAGREEMENT * se
            fit.log_ic50_se = from_profile if is_degenerate or shape.form != "sigmoid" else se
        open_sides = [side for side, limit in (("lower", low), ("upper", high)) if math.isnan(limit)]
        if open_sides:
            fit.loosen(f"the data set no {' or '.join(open_sides)} limit on the IC50")


def _add_ec50_limits(curves: Sequence[tuple[CurveFit, Uncertainty]], fixed: FixedParameters) -> None:
    limits = _limits(Ec50Model, [error for _, error in curves], fixed).tolist()
    for (fit, _), (se, low, high) in zip(curves, limits, strict=True):
        fit.log_ec50_se, fit.log_ec50_low, fit.log_ec50_high = se, low, high
