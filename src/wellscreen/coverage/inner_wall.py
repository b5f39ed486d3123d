"""From any edge of a wall to its innermost one, which is often a faint line well inside a bright rim."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wellscreen.coverage.edges import Edges
from wellscreen.coverage.superellipse import Superellipse
from wellscreen.coverage.wall import CLEAR_SUPPORT, Wall

# As shares of the radius: how wide a rim may be, and how far perspective moves one edge against another.
WIDEST_RIM = 0.25
LARGEST_SHIFT = 0.045
# Slopes are averaged along arcs of this length, which brings out lines too faint for single pixels.
ARC_PX = 18
RAYS_PER_ARC = 9
# An edge is steeper than the slopes this far to either side of it.
FLANK_PX = 5
# The edge's mean slope along an arc, in units of its spread along that arc.
STEADINESS = 1.5
# A line counts when cells would put as many arcs on one curve less often than exp(-this).
LEAST_SURPRISE = 17.0
# A plain band varies along its length by less than this share of what the cells do.
PLAIN = 0.2


def inner_wall(wall: Wall, edges: Edges) -> Wall:
    """The innermost line that runs parallel to `wall`, moved in to where its slope begins."""
    curve = wall.curve
    arcs = max(12, round(2 * np.pi * curve.radius / ARC_PX))
    outside = np.arange(-round((WIDEST_RIM + LARGEST_SHIFT) * curve.radius) - FLANK_PX, FLANK_PX + 1.0)
    profiles = edges.across(curve, arcs * RAYS_PER_ARC, outside)
    rising, falling, in_view = _arcs_with_an_edge(profiles, edges)
    # Cells may end in a neat circle too, so a mere fall in brightness must be clearer than a line.
    lines = [
        (_innermost_line(rising, in_view, curve, outside), 0.0),
        (_innermost_line(falling, in_view, curve, outside), CLEAR_SUPPORT),
        (_inside_a_plain_band(profiles, curve, outside), 0.0),
    ]
    found = [line for line, least in lines if line and line.support >= least]
    inner = min([wall, *found], key=lambda line: line.curve.radius)
    # Two edges that run in parallel vouch for each other.
    support = wall.support if inner is wall else 1 - (1 - wall.support) * (1 - inner.support)
    return Wall(inner.curve.grown(_foot(inner.curve, edges)), support)


def _arcs_with_an_edge(profiles: np.ndarray, edges: Edges) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each arc and distance: whether brightness steps up outwards, steps down, and is in view."""
    slopes = np.gradient(profiles, axis=1).reshape(-1, RAYS_PER_ARC, profiles.shape[1])
    mean, spread = slopes.mean(axis=1), slopes.std(axis=1)
    least = np.maximum(STEADINESS * spread, 0.7 * edges.least_slope)
    least[:, :FLANK_PX] = least[:, -FLANK_PX:] = np.inf
    steps = []
    for slope in (mean, -mean):
        before, after = (np.roll(slope, by, axis=1) for by in (1, -1))
        ramp = np.minimum(*(np.roll(slope, by, axis=1) for by in (FLANK_PX, -FLANK_PX))).clip(0)
        steps.append((slope >= before) & (slope > after) & (slope - ramp > least))
    return steps[0], steps[1], np.isfinite(mean)


def _innermost_line(
    steps: np.ndarray, in_view: np.ndarray, curve: Superellipse, outside: np.ndarray
) -> Wall | None:
    arcs, shift = len(steps), round(min(LARGEST_SHIFT * curve.radius, 12))
    ray = np.exp(2j * np.pi * (np.arange(arcs) + 0.5) / arcs)
    moves = (np.arange(-shift, shift + 1) + 1j * np.arange(-shift, shift + 1)[:, None]).ravel()
    moves = moves[np.abs(moves) <= shift]
    starts = shift + np.rint((moves[:, None] * ray.conj()).real).astype(int)
    near = steps | np.roll(steps, 1, axis=1) | np.roll(steps, -1, axis=1)

    def counted(flags: np.ndarray) -> np.ndarray:
        """For each move of the centre (rows) and each distance (columns), how many arcs are flagged."""
        padded = np.pad(flags, ((0, 0), (shift, shift))).view(np.uint8)
        windows = sliding_window_view(padded, len(outside), axis=1)
        return windows[np.arange(arcs), starts].sum(axis=1, dtype=np.uint16)

    hits, tries = counted(near), np.maximum(counted(in_view), 1)
    chance = float(np.clip(near.sum() / max(1, in_view.sum()), 0.04, 0.9))
    share = np.clip(hits / tries, chance, 0.999)
    surprise = tries * (share * np.log(share / chance) + (1 - share) * np.log((1 - share) / (1 - chance)))
    strongest = surprise.max(axis=0)
    # A line shows, more weakly, at nearby distances too: those fit one side of it only.
    wider = _running_max(strongest, shift)
    local = _running_max(strongest, 2)
    columns = np.flatnonzero((strongest > LEAST_SURPRISE) & (strongest == local) & (strongest > 0.5 * wider))
    if not len(columns):
        return None
    column = columns[0]
    best = surprise[:, column].argmax()
    line = curve.grown(outside[column])._replace(x=curve.x + moves[best].real, y=curve.y + moves[best].imag)
    points = curve.points(arcs, outside)[steps]
    for _ in range(2):
        line = line.fitted(points[np.abs(line.beyond(points)) < 2], reshape=not curve.is_circle)
    return Wall(line, float(share[best, column]))


def _inside_a_plain_band(profiles: np.ndarray, curve: Superellipse, outside: np.ndarray) -> Wall | None:
    """Where crowded cells end at an even rim, dimmer than they are and brighter than their gaps."""
    whole = profiles[np.isfinite(profiles).all(axis=1)]
    if len(whole) < len(profiles) / 2:
        return None
    roughness = np.abs(whole - np.roll(whole, 3, axis=0)).mean(axis=0)
    darkest, usual = np.percentile(whole, [2, 50], axis=0)
    well = slice(len(outside) // 3)
    cells, (gaps, tops) = np.median(roughness[well]), np.percentile(whole[:, well], [2, 80])
    is_between = (darkest > gaps + PLAIN * cells) & (usual < tops - PLAIN * cells)
    is_band = (roughness < PLAIN * cells) & is_between & (outside < -1)
    if is_band.sum() < 3:
        return None
    # The edge of the cells lies where their roughness has fallen by half.
    last_rough = np.flatnonzero(roughness[: is_band.argmax()] > 0.5 * cells)
    return Wall(curve.grown(outside[last_rough[-1]] + 0.5), CLEAR_SUPPORT) if len(last_rough) else None


def _foot(curve: Superellipse, edges: Edges) -> float:
    """How far outside the curve (so, negative) the wall's brightness starts to differ from the gel's."""
    outside = np.arange(1.0, -0.08 * curve.radius - 3, -0.5)
    profiles = edges.across(curve, 180, outside)
    slopes = np.diff(profiles[np.isfinite(profiles).all(axis=1)], axis=1)
    if not len(slopes):
        return 0.0
    slope = np.median(slopes, axis=0)
    peak = np.abs(slope[:6]).argmax()
    least = max(0.15 * abs(slope[peak]), 0.25 * edges.least_slope)
    # A rise outwards may be the far side of a dark line, whose near side is the wall.
    if slope[peak] < 0 and slope[peak : peak + 9].max() > least:
        peak += slope[peak : peak + 9].argmax()
    flat = np.flatnonzero(slope[peak:] * np.sign(slope[peak]) < max(least, 0.2 * abs(slope[peak])))
    # Smoothing alone puts the foot of a perfect edge 2 pixels inside it.
    return min(0.0, float(outside[peak + flat[0]]) + 2) if len(flat) else 0.0


def _running_max(values: np.ndarray, reach: int) -> np.ndarray:
    return sliding_window_view(np.pad(values, reach), 2 * reach + 1).max(axis=1)
