"""From a vessel probability or mask to a traced and measured network."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from wellscreen.errors import UserError
from wellscreen.vessels import barcode, centreline, morse, regions
from wellscreen.vessels import graph as graphs
from wellscreen.vessels.multigraph import Graph, components
from wellscreen.vessels.regions import HALF
from wellscreen.vessels.settings import VesselSettings

if TYPE_CHECKING:
    import networkx

BRANCH_COLUMNS = ("length_um", "diameter_um", "tortuosity", "birth_um", "death_um")
# A hole narrower than this many diameters is a flaw in the mask, not a mesh.
_PINHOLE_DIAMETERS = 0.5
# An ellipse twice as long as wide has a circularity of about 0.8, the limit of Wiggin et al.
_ROUND_ASPECT = 2.0
# A piece that the frame cuts may go on outside, so this share of the least length is enough.
_CUT_SHARE = 1 / 3
_DEFAULTS = VesselSettings()


@dataclass(frozen=True)
class Network:
    """A traced network. Points are (row, column) or (plane, row, column), in µm from the first pixel."""

    # Nodes have a `point`. Edges are segments, with a `path`, its `length` and a `diameter` at each point.
    skeleton: Graph
    bars: list[barcode.Branch]
    # Vessel probability from 0 to 255, with everything that was not traced taken out.
    cleaned: np.ndarray
    spacing_um: np.ndarray
    searched_area_um2: float

    @cached_property
    def graph(self) -> "networkx.MultiGraph":
        """The skeleton in networkx, to analyse further."""
        import networkx

        graph = networkx.MultiGraph()
        graph.add_nodes_from(self.skeleton.nodes.items())
        graph.add_edges_from(self.skeleton.edges())
        return graph

    def mask(self, shape: tuple[int, ...]) -> np.ndarray:
        """The traced vessels, with the rows and columns of any image of the same view."""
        planes = [regions.resize(plane, shape) >= HALF for plane in regions.planes_of(self.cleaned)]
        mask = np.stack(planes) if self.cleaned.ndim == 3 else planes[0]
        paths = [self.in_pixels(edge["path"], shape) for *_, edge in self.skeleton.edges()]
        if not paths:
            return mask
        # Resizing breaks thin necks and sheds dots. The centrelines mend the one and tell the other.
        centrelines = regions.pixels_along(paths, mask.shape)
        mask[centrelines] = True
        return regions.regions_holding(mask, centrelines)

    def in_pixels(self, points: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """Points as fractional indices into any image of the same view."""
        zoom = np.divide((*self.cleaned.shape[:-2], *shape[-2:]), self.cleaned.shape)
        return (points / self.spacing_um + 0.5) * zoom - 0.5

    @property
    def branches(self) -> dict[str, list[float]]:
        """A column for each of BRANCH_COLUMNS, longest branch first."""
        return {name: [round(getattr(bar, name), 4) for bar in self.bars] for name in BRANCH_COLUMNS}

    @property
    def metrics(self) -> dict[str, float | None]:
        """A value for each of `vessels.metrics.METRICS`."""
        segments = [edge for *_, edge in self.skeleton.edges()]
        lengths = [edge["length"] for edge in segments]
        total = float(sum(lengths))
        degrees = [self.skeleton.degree(node) for node in self.skeleton.nodes]
        pieces = len(components(self.skeleton.links))
        from_above = regions.planes_of(self.cleaned).max(axis=0) >= HALF
        area = float(from_above.sum() * self.spacing_um[-1] ** 2)
        searched = self.searched_area_um2

        def by_length(values: list[float]) -> float | None:
            return float(np.dot(values, lengths) / total) if total else None

        return {
            "total_length_um": total,
            "branch_count": len(self.bars),
            "mean_branch_length_um": sum(bar.length_um for bar in self.bars) / max(len(self.bars), 1),
            "segment_count": len(segments),
            "mean_segment_length_um": total / max(len(segments), 1),
            "junction_count": sum(degree > 2 for degree in degrees),
            "end_point_count": degrees.count(1),
            "loop_count": len(segments) - len(degrees) + pieces,
            "component_count": pieces,
            "vessel_area_um2": area,
            "vessel_area_pct": 100 * area / searched if searched else None,
            "length_density_mm_per_mm2": 1000 * total / searched if searched else None,
            "mean_diameter_um": by_length([edge["diameter"].mean() for edge in segments]),
            "tortuosity": by_length([barcode.tortuosity(edge["path"], edge["length"]) for edge in segments]),
            "searched_area_mm2": searched / 1e6,
        }


def trace_network(
    probability: np.ndarray,
    *,
    pixel_size_um: float,
    z_step_um: float | None = None,
    settings: VesselSettings = _DEFAULTS,
    inside: np.ndarray | None = None,
) -> Network:
    """Trace the vessels in a probability map (0 to 1) or a mask (any integer or boolean type).

    The array is (row, column), or (plane, row, column) with `z_step_um`. It is traced at the resolution
    given, which is best at 4 to 10 pixels to a diameter. `inside` is a boolean image of the same view, of
    any size, outside which nothing counts.
    """
    if probability.ndim != 2 and not (probability.ndim == 3 and z_step_um):
        raise UserError("Tracing needs a 2D array, or a 3D array and its 'z_step_um'.")
    spacing_um = np.array([z_step_um, pixel_size_um, pixel_size_um][-probability.ndim :], float)
    searched = np.ones(probability.shape[-2:], bool)
    if inside is not None:
        searched = regions.resize(np.asarray(inside, bool) * np.uint8(255), probability.shape) >= HALF
    values = _as_bytes(probability, searched)

    pinhole_px = np.pi / 4 * (_PINHOLE_DIAMETERS * settings.diameter_um / pixel_size_um) ** 2
    mask, land = morse.levels_above(
        values, floor=round(255 * settings.bridge_probability), pinhole_px=pinhole_px
    )
    values[mask & (values < HALF)] = 255

    graph = _skeleton(values, mask, land, spacing_um, settings)
    centreline.refine(graph, values, spacing_um)
    _drop_specks(graph, (np.array(mask.shape) - 1) * spacing_um, settings)
    _keep_traced(values, mask, graph, spacing_um)
    bars = barcode.branches(graph, shortest_um=max(settings.min_twig_um, pixel_size_um))
    return Network(graph, bars, values, spacing_um, float(searched.sum() * pixel_size_um**2))


def _as_bytes(probability: np.ndarray, searched: np.ndarray) -> np.ndarray:
    values = np.empty(probability.shape, np.uint8)
    for plane, result in zip(regions.planes_of(probability), regions.planes_of(values), strict=True):
        result[:] = np.rint(np.nan_to_num(plane.astype(np.float32), copy=False).clip(0, 1) * 255) * searched
    return values


def _skeleton(
    values: np.ndarray, mask: np.ndarray, land: np.ndarray, spacing_um: np.ndarray, settings: VesselSettings
) -> Graph:
    pixel_um = spacing_um[-1]
    wall_px = regions.wall_distance_px(mask)
    pixels = morse.ridges(values, mask, land, wall_px)
    graph = graphs.from_pixels(pixels, wall_px[tuple(pixels.T)].astype(float) * pixel_um, spacing_um)

    z_step_um = spacing_um[0] if mask.ndim == 3 else None
    prune = partial(
        graphs.prune_twigs, graph, min_twig_um=max(settings.min_twig_um, pixel_um), z_step_um=z_step_um
    )
    prune()
    graphs.remove_faint(graph)
    prune()
    if z_step_um:
        # Opening a loop can leave a free end that doubles its vessel.
        for _ in range(2):
            graphs.remove_doubles(graph, z_step_um=z_step_um, slack_um=pixel_um)
        graphs.remove_faint(graph)
        prune()
    graphs.merge_junctions(graph, slack_um=max(2 * pixel_um, settings.diameter_um / 2))
    return graph


def _drop_specks(graph: Graph, extent_um: np.ndarray, settings: VesselSettings) -> None:
    """Remove the pieces that are short or round: single cells, clumps and debris."""
    for nodes in components(graph.links):
        edges = [edge for *_, edge in graph.edges(nodes)]
        length = sum(edge["length"] for edge in edges)
        path, radius = (np.concatenate([edge[name] for edge in edges]) for name in ("path", "radius"))
        is_cut = (np.minimum(path, extent_um - path)[:, -2:].min(axis=1) < radius).any()
        least = settings.min_piece_diameters * settings.diameter_um * (_CUT_SHARE if is_cut else 1)
        width = 2 * radius.max()
        is_round = length + width < _ROUND_ASPECT * width
        if length < least or is_round or (settings.drop_unbranched and len(edges) == 1):
            graph.remove_nodes(nodes)


def _keep_traced(values: np.ndarray, mask: np.ndarray, graph: Graph, spacing_um: np.ndarray) -> None:
    """Take the dropped pieces out of the probability and draw the bridges in, in place."""
    edges = [edge for *_, edge in graph.edges()]
    if not edges:
        values[:] = 0
        return
    path, radius = (np.concatenate([edge[name] for edge in edges]) for name in ("path", "radius"))
    pixels = np.rint(path / spacing_um).astype(int).clip(0, np.array(mask.shape) - 1)
    kept = regions.regions_holding(mask, tuple(pixels.T))
    for plane, traced in zip(regions.planes_of(values), regions.planes_of(kept), strict=True):
        # The slope beside a kept wall stays, so that the wall lies between pixels when enlarged.
        plane *= traced | (regions.widened(traced) & (plane < HALF))
    bridges = tuple(pixels[radius < spacing_um[-1]].T)
    values[bridges] = np.maximum(values[bridges], (HALF + 255) // 2)
