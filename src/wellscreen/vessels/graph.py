"""Turns a skeleton's pixels into a graph of segments, and simplifies it.

A node has a `point` and the `radius` of the vessel there. An edge has a `path` of points that begins at its
node `start`, and a `radius` for each. All are in µm from the middle of the first pixel.
"""

from collections import Counter
from collections.abc import Callable
from itertools import takewhile

import numpy as np

from wellscreen.vessels.morse import neighbour_steps
from wellscreen.vessels.multigraph import Edge, Graph, components

# A corner of a square end stands out by 0.41 radii, and must not count as a twig.
_TWIG_RADII = 0.6
_NEAREST_NODES = 12
_PROBES = 12


def arc_lengths(path: np.ndarray) -> np.ndarray:
    """The distance along a path to each of its points."""
    steps = path[1:] - path[:-1]
    return np.concatenate([[0.0], np.sqrt((steps * steps).sum(axis=1)).cumsum()])


def leaving(edge: Edge, node: int, name: str = "path") -> np.ndarray:
    """One of an edge's arrays, in the order that starts at `node`."""
    return edge[name] if edge["start"] == node else edge[name][::-1]


def tips(graph: Graph) -> list[tuple[int, Edge]]:
    """Each free end with its segment."""
    ends = [node for node in graph.nodes if graph.degree(node) == 1]
    return [(tip, edge) for tip in ends for *_, edge in graph.edges([tip])]


def cut_back(edge: Edge, tip: int, points: int) -> None:
    kept = slice(points, None) if edge["start"] == tip else slice(len(edge["path"]) - points)
    edge["path"], edge["radius"] = edge["path"][kept], edge["radius"][kept]


def from_pixels(pixels: np.ndarray, radius_um: np.ndarray, spacing_um: np.ndarray) -> Graph:
    """Join pixels, given in raster order, into segments. Junction pixels that touch become one node."""
    neighbours = _neighbours(pixels)
    points = pixels * spacing_um
    touching = {
        pixel: [other for other in beside if min(len(beside), len(neighbours[other])) > 2]
        for pixel, beside in enumerate(neighbours)
        if len(beside) != 2
    }
    node_of = {}
    for cluster in components(touching):
        node_of.update(dict.fromkeys(cluster, cluster[int(radius_um[cluster].argmax())]))

    graph = Graph()
    walked: set[int] = set()
    # Whatever is left after the nodes' segments is a ring, which gets a node anywhere.
    for first in [*node_of, *range(len(pixels))]:
        if first in walked:
            continue
        start = node_of.setdefault(first, first)
        graph.add_node(start, point=points[start], radius=radius_um[start])
        for step in neighbours[first]:
            if step in walked or node_of.get(step) == start:
                continue
            trail = [first, step]
            while trail[-1] not in node_of:
                walked.add(trail[-1])
                one, other = neighbours[trail[-1]]
                trail.append(other if one == trail[-2] else one)
            trail[0], trail[-1] = start, node_of[trail[-1]]
            graph.add_edge(
                start, trail[-1], {"start": start, "path": points[trail], "radius": radius_um[trail]}
            )
        walked.add(first)
    join_through(graph)
    return graph


def _neighbours(pixels: np.ndarray) -> list[list[int]]:
    shape = tuple(pixels.max(axis=0, initial=0) + 3)
    flat = np.ravel_multi_index(tuple(pixels.T + 1), shape)
    steps = neighbour_steps(shape)
    wanted = flat[:, None] + steps[steps != 0]
    found = np.searchsorted(flat, wanted).clip(max=len(flat) - 1)
    exists = flat[found] == wanted
    listed, ends = found[exists].tolist(), exists.sum(axis=1).cumsum().tolist()
    return [listed[begin:end] for begin, end in zip([0, *ends], ends, strict=False)]


def join_through(graph: Graph) -> None:
    """Dissolve the nodes that merely join two segments, and drop those that have none."""
    for node in list(graph.nodes):
        degree = graph.degree(node)
        if degree == 2 and node not in graph.links[node]:
            (_, start, before), (_, end, after) = graph.edges([node])
            joined = {
                name: np.concatenate([leaving(before, start, name), leaving(after, node, name)[1:]])
                for name in ("path", "radius")
            }
            graph.add_edge(start, end, {"start": start, **joined})
            graph.remove_nodes([node])
        elif degree == 0:
            graph.remove_nodes([node])


def remove_edges(graph: Graph, is_unwanted: Callable[[int, int, Edge], bool]) -> bool:
    unwanted = [found for found in graph.edges() if is_unwanted(*found)]
    for found in unwanted:
        graph.remove_edge(*found)
    join_through(graph)
    return bool(unwanted)


def prune_twigs(graph: Graph, *, min_twig_um: float, z_step_um: float | None) -> None:
    """Remove free ends that hardly stand out from the vessel they leave. No connection is broken."""

    def is_twig(a: int, b: int, edge: Edge) -> bool:
        if (graph.degree(a) == 1) == (graph.degree(b) == 1):
            return False
        base = graph.nodes[b if graph.degree(a) == 1 else a]
        reach = (_distances(edge["path"] - base["point"], z_step_um) + edge["radius"]).max()
        wall = base["radius"]
        return bool(reach - wall < max(min_twig_um, _TWIG_RADII * wall))

    while remove_edges(graph, is_twig):
        pass


def remove_faint(graph: Graph) -> None:
    """Remove segments that are more gap than vessel, which are haze and not bridges, and faint tips."""

    def is_faint(a: int, b: int, edge: Edge) -> bool:
        is_gap = edge["radius"] == 0
        if not is_gap.any():
            return False
        along = arc_lengths(edge["path"])
        in_junctions = sum(graph.nodes[end]["radius"] for end in (a, b) if graph.degree(end) > 2)
        return bool(is_gap.mean() * along[-1] > (along[-1] - in_junctions) / 2)

    while remove_edges(graph, is_faint):
        for tip, edge in tips(graph):
            cut_back(edge, tip, int((leaving(edge, tip, "radius")[:-1] > 0).argmax()))


def merge_junctions(graph: Graph, *, slack_um: float) -> None:
    """Make one junction of two that lie within each other's vessel, as a crossing's skeleton has them."""
    links = sorted(
        (arc_lengths(edge["path"])[-1], a, b)
        for a, b, edge in graph.edges()
        if a != b and min(graph.degree(a), graph.degree(b)) > 2
    )
    merged_into: dict[int, int] = {}
    merges: Counter[int] = Counter()

    def current(node: int) -> int:
        return current(merged_into[node]) if node in merged_into else node

    for length, *ends in links:
        a, b = map(current, ends)
        overlap = graph.nodes[a]["radius"] + graph.nodes[b]["radius"] + slack_um
        if a == b or length >= overlap:
            continue
        link = min(graph.links[a][b], key=lambda edge: len(edge["path"]))
        # Earlier merges lengthen a link, which keeps a chain of junctions from shrinking to one.
        if arc_lengths(link["path"])[-1] < overlap:
            graph.remove_edge(a, b, link)
            kept, gone = sorted({a, b}, key=lambda node: -merges[node])
            merged_into[gone] = kept
            merges[kept] += merges[gone] + 1
            _contract(graph, link, (a, b), into=kept)


def _contract(graph: Graph, link: Edge, ends: tuple[int, int], *, into: int) -> None:
    """Lead the segments at both ends of a removed link to its middle."""
    point = (graph.nodes[ends[0]]["point"] + graph.nodes[ends[1]]["point"]) / 2
    radius = link["radius"][len(link["radius"]) // 2]
    edges = graph.edges(ends)
    graph.remove_nodes(ends)
    graph.add_node(into, point=point, radius=radius)
    for near, far, edge in edges:
        path, radii = leaving(edge, near), leaving(edge, near, "radius")
        path, radii = np.vstack([point, path]), np.r_[radius, radii]
        if far in ends:
            path, radii, far = np.vstack([path, point]), np.r_[radii, radius], into
        graph.add_edge(into, far, {"start": into, "path": path, "radius": radii})


def remove_doubles(graph: Graph, *, z_step_um: float, slack_um: float) -> None:
    """Remove each segment that runs inside its neighbours' vessel, thinnest first. No connection is broken.

    In a volume, a rough or flattened vessel has such second lines, as free ends and as loops with no hole.
    """
    for *_, edge in graph.edges():
        edge["length"] = arc_lengths(edge["path"])[-1]
    for a, b, edge in sorted(graph.edges(), key=lambda found: found[2]["radius"].mean()):
        base, end = sorted((a, b), key=graph.degree, reverse=True)
        graph.remove_edge(a, b, edge)
        beside = _beside(graph, base, end, within_um=2 * (edge["length"] + np.pi * edge["radius"].max()))
        if not beside or _standing_out(edge, beside, z_step_um) > slack_um:
            graph.add_edge(a, b, edge)
    join_through(graph)


def _beside(graph: Graph, base: int, end: int, *, within_um: float) -> list[Edge]:
    """The segments on the shortest way from `base` to `end`, or near `base` for a free end or a loop."""
    steps = takewhile(lambda step: step[1] <= within_um, graph.walk([(base, 0.0)]))
    reached_from = {node: before for node, _, before in steps}
    if graph.degree(end) == 0 or end == base:
        return [edge for *_, edge in graph.edges(list(reached_from)[:_NEAREST_NODES])]
    way = []
    while end != base and end in reached_from:
        way += graph.links[end][reached_from[end]]
        end = reached_from[end]
    return way


def _standing_out(edge: Edge, others: list[Edge], z_step_um: float) -> float:
    """How far a segment's centreline gets beyond the walls of the others."""
    path, radius = (np.concatenate([other[name] for other in others]) for name in ("path", "radius"))
    probes = edge["path"][np.linspace(0, len(edge["path"]) - 1, _PROBES).astype(int)]
    return float((_distances(probes[:, None] - path, z_step_um) - radius).min(axis=1).max())


def _distances(offsets: np.ndarray, z_step_um: float | None) -> np.ndarray:
    """Microscopes stretch a vessel along Z, so it takes more to stand out from it that way."""
    if z_step_um:
        offsets[..., 0] = np.maximum(np.abs(offsets[..., 0]) - z_step_um, 0) / 2
    return np.linalg.norm(offsets, axis=-1)
