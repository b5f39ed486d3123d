"""The least-squares curve, and what kind of curve it is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal

import numpy as np
from scipy.special import expit

from wellscreen.dose_response.models import TINY, Array, Levels, Model
from wellscreen.dose_response.search import batches, search
from wellscreen.dose_response.settings import FixedParameters

# With these the sum of squares has no minimum: some parameters run off to infinity.
Form = Literal["sigmoid", "step", "no_bottom", "no_top"]
_NEGLIGIBLE = 1e-4


@dataclass(frozen=True)
class Shape:
    """A curve over the `x` of its levels, in units of their `scale`."""

    levels: Levels
    fixed: FixedParameters
    top: float
    bottom: float
    offset: float
    slope: float

    def at(self, x: Array) -> Array:
        """`x` is minus infinity for dose 0."""
        logit = self.offset + self.slope * x
        return self.top * expit(-logit) + self.bottom * expit(logit)

    def x_of(self, doses: Array) -> Array:
        return np.log10(doses, out=np.full(len(doses), -np.inf), where=doses > 0) - self.levels.centre

    @cached_property
    def fitted(self) -> Array:
        """The curve at each level."""
        return self.at(np.append(-np.inf, self.levels.x[1:]))

    @cached_property
    def lack_of_fit(self) -> float:
        return float(self.levels.weight @ (self.levels.mean - self.fitted) ** 2)

    @property
    def rss(self) -> float:
        return self.levels.within + self.lack_of_fit

    @cached_property
    def form(self) -> Form:
        logit = self.offset + self.slope * self.levels.x[1:]
        effect, rest = expit(logit), expit(-logit)
        has_top = self.levels.weight[0] > 0 or self.fixed.top is not None
        if self.fixed.hill is None:
            seen = effect[-1] if has_top else min(effect[-1], rest[0])
            if np.sort(effect * rest)[-2] < _NEGLIGIBLE * seen or logit[-1] - logit[0] < _NEGLIGIBLE:
                return "step"
        if effect[-1] < _NEGLIGIBLE and self.fixed.bottom is None:
            return "no_bottom"
        if rest[0] < _NEGLIGIBLE:
            return "step" if has_top else "no_top"
        return "sigmoid"

    @property
    def untreated(self) -> float:
        """The top. A step with no wells at dose 0 may have any top from its first value on."""
        is_known = self.form != "step" or self.levels.weight[0] > 0 or self.fixed.top is not None
        return self.top if is_known else float(self.fitted[1])

    @property
    def x_ec50(self) -> float:
        return -self.offset / self.slope

    @property
    def offset_at_ic50(self) -> float:
        return -math.log(max(1 - 2 * self.bottom / self.top, TINY))

    @property
    def x_ic50(self) -> float:
        return (self.offset_at_ic50 - self.offset) / self.slope

    @cached_property
    def free(self) -> list[int]:
        """Which of top, bottom, offset and slope the data can move."""
        is_free = [self.fixed.top is None, self.fixed.bottom is None, self.form == "sigmoid"]
        is_free.append(self.fixed.hill is None and self.form != "step")
        return [position for position, free in enumerate(is_free) if free]

    def jacobian(self, x: Array) -> Array:
        """(x, parameter): how the curve changes with top, bottom, offset and slope."""
        logit = self.offset + self.slope * x
        effect, rest = expit(logit), expit(-logit)
        by_offset = (self.bottom - self.top) * effect * rest
        return np.array([rest, effect, by_offset, by_offset * np.where(np.isfinite(x), x, 0)]).T


def best_shapes(curves: Sequence[Levels], fixed: FixedParameters) -> list[Shape]:
    """Each curve's least-squares shape, from starts that span every slope and position."""
    shapes = {}
    for positions in batches(curves):
        model = Model.of([curves[position] for position in positions], fixed)
        offset, slope, _ = search(model, tolerance=1e-10)
        parameters = np.array([*model.plateaus(offset, slope), offset, slope]).T.tolist()
        for position, values in zip(positions, parameters, strict=True):
            shapes[position] = Shape(curves[position], fixed, *values)
    return [shapes[position] for position in range(len(curves))]


_NAMES = ("top", "bottom", "offset", "slope")


def refine(shape: Shape) -> Shape:
    """Finish a sigmoid with lmfit's Levenberg-Marquardt, in all its free parameters together."""
    import lmfit  # Slow to import, and a screen with no sigmoid needs none of it.

    root_weight, x = np.sqrt(shape.levels.weight), np.append(-np.inf, shape.levels.x[1:])

    def moved(parameters: Any) -> Shape:
        return Shape(shape.levels, shape.fixed, *(parameters[name].value for name in _NAMES))

    def residual(parameters: Any) -> Array:
        return root_weight * (moved(parameters).at(x) - shape.levels.mean)

    def jacobian(parameters: Any) -> Array:
        return root_weight[:, None] * moved(parameters).jacobian(x)[:, shape.free]

    start = _parameters()
    for position, name in enumerate(_NAMES):
        start[name].set(value=getattr(shape, name), vary=position in shape.free)
    result = lmfit.minimize(residual, start, Dfun=jacobian, ftol=1e-12, xtol=1e-10, max_nfev=50)
    refined = moved(result.params)
    return refined if refined.slope > 0 and refined.lack_of_fit <= shape.lack_of_fit else shape


@cache
def _parameters() -> Any:
    """Made once, as making them costs more than a fit."""
    import lmfit

    return lmfit.create_params(**dict.fromkeys(_NAMES, 1.0))
