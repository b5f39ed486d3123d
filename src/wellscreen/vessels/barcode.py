"""Splits a network into branches: the bars of each piece's shortest-path tree, rooted at its centre."""

from dataclasses import dataclass

import gudhi
import numpy as np

from wellscreen.vessels.multigraph import Edge, Graph, components

# A tree's centre is exact after three tries. On a ring every point is as good as any other.
_CENTRE_TRIES = 6
_CENTRE_TOLERANCE = 0.01


@dataclass(frozen=True)
class Branch:
    """A bar: born at its tip, dead where it joins a longer one. Both are minus the distance to the centre."""

    birth_um: float
    death_um: float
    diameter_um: float
    # (n, axes) in µm, from the tip inwards.
    path: np.ndarray

    @property
    def length_um(self) -> float:
        return self.death_um - self.birth_um

    @property
    def tortuosity(self) -> float:
        return tortuosity(self.path, self.length_um)


def tortuosity(path: np.ndarray, length_um: float) -> float:
    """Length over the distance between the ends. A closed path counts as two halves."""
    span = float(np.linalg.norm(path[-1] - path[0]))
    if span < 1e-6:
        span = 2 * float(np.linalg.norm(path[len(path) // 2] - path[0]))
    return max(1.0, length_um / span) if span else 1.0


def branches(graph: Graph, *, shortest_um: float) -> list[Branch]:
    """The bars of a refined graph, longest first."""
    found = []
    for nodes in components(graph.links):
        piece = _Piece(graph, nodes)
        found += _bars(piece.tree(piece.centre()), shortest_um)
    return sorted(found, key=lambda branch: -branch.length_um)


@dataclass(frozen=True)
class _Limb:
    """Part of a segment, which leads from a vertex of the tree to that vertex's parent."""

    parent: int
    # The vertex's distance from the root.
    distance: float
    path: np.ndarray
    diameter: np.ndarray


class _Piece:
    """A connected network, in which any point of any segment can be the root."""

    def __init__(self, graph: Graph, nodes: list[int]) -> None:
        self.graph, self.nodes = graph, nodes
        number = {node: index for index, node in enumerate(nodes)}
        listed = graph.edges(nodes)
        self.edges: list[Edge] = [edge for *_, edge in listed]
        self.ends = np.array(
            [
                (number[a], number[b]) if edge["start"] == a else (number[b], number[a])
                for a, b, edge in listed
            ]
        )
        self.lengths = np.array([edge["length"] for edge in self.edges])
        # For every point of every path.
        self.edge_of = np.repeat(np.arange(len(listed)), [len(edge["along"]) for edge in self.edges])
        self.along = np.concatenate([edge["along"] for edge in self.edges])

    def to_nodes(self, point: int) -> np.ndarray:
        index, along = self.edge_of[point], float(self.along[point])
        start, end = (self.nodes[number] for number in self.ends[index])
        exits = [(start, along), (end, float(self.lengths[index]) - along)]
        found = {node: distance for node, distance, _ in self.graph.walk(exits)}
        return np.array([found[node] for node in self.nodes])

    def to_points(self, point: int) -> np.ndarray:
        at_ends = self.to_nodes(point)[self.ends]
        by_start = at_ends[self.edge_of, 0] + self.along
        by_end = (at_ends[:, 1] + self.lengths)[self.edge_of] - self.along
        direct = np.where(self.edge_of == self.edge_of[point], np.abs(self.along - self.along[point]), np.inf)
        return np.minimum(np.minimum(by_start, by_end), direct)

    def centre(self) -> int:
        """The point whose farthest point is nearest. Each try's farthest point bounds all the others."""
        at_least = np.zeros(len(self.along))
        best, best_reach, candidate = 0, np.inf, len(self.along) // 2
        for _ in range(_CENTRE_TRIES):
            distances = self.to_points(candidate)
            if distances.max() < best_reach:
                best, best_reach = candidate, distances.max()
            if best_reach <= at_least.min() * (1 + _CENTRE_TOLERANCE):
                break
            at_least = np.maximum(at_least, self.to_points(int(distances.argmax())))
            candidate = int(at_least.argmin())
        return best

    def tree(self, root: int) -> dict[int, _Limb]:
        """Cut each loop where its two ways from the root are equally long. The root is vertex 0."""
        distance = [0.0, *self.to_nodes(root)]
        stretches = [
            (edge, (a, 0.0), (b, edge["length"]))
            for edge, (a, b) in zip(self.edges, (self.ends + 1).tolist(), strict=True)
        ]
        edge, start, end = stretches.pop(self.edge_of[root])
        stretches += [(edge, (0, self.along[root]), start), (edge, (0, self.along[root]), end)]

        limbs: dict[int, _Limb] = {}
        new_leaf = len(distance)
        for edge, *ends in stretches:
            (near, near_at), (far, far_at) = sorted(ends, key=lambda end: distance[end[0]])
            length = abs(far_at - near_at)
            to_cut = (length + distance[far] - distance[near]) / 2
            if far not in limbs and far != near and length - to_cut < 1e-6:
                limbs[far] = _Limb(near, distance[far], *_between(edge, far_at, near_at))
                continue
            cut_at = near_at + np.sign(far_at - near_at) * to_cut
            # A loop that is cut inside a junction leaves a stub there, which is no branch.
            is_stub = length - to_cut < edge["radius"][0 if far_at == 0 else -1]
            for vertex, at in [(near, near_at)] if is_stub else [(near, near_at), (far, far_at)]:
                limbs[new_leaf] = _Limb(vertex, distance[near] + to_cut, *_between(edge, cut_at, at))
                new_leaf += 1
        return limbs


def _between(edge: Edge, first_um: float, last_um: float) -> tuple[np.ndarray, np.ndarray]:
    """The path and diameters between two distances along a segment, in that direction."""
    low, high = np.searchsorted(edge["along"], np.array(sorted([first_um, last_um])) - 1e-9)
    direction = 1 if first_um <= last_um else -1
    return edge["path"][low : high + 1][::direction], edge["diameter"][low : high + 1][::direction]


def _bars(limbs: dict[int, _Limb], shortest_um: float) -> list[Branch]:
    """Grow the tree from its tips to its root. Where two branches meet, the shorter one ends."""
    value = {0: 0.0} | {vertex: -limb.distance for vertex, limb in limbs.items()}
    tree = gudhi.SimplexTree()
    tree.insert_batch(np.array([list(value)]), np.array(list(value.values())))
    parents = [limb.parent for limb in limbs.values()]
    tree.insert_batch(np.array([list(limbs), parents]), np.array([value[parent] for parent in parents]))
    tree.compute_persistence()
    finite, essential = tree.lower_star_persistence_generators()
    pairs = [*(finite[0].tolist() if finite else []), (int(essential[0][0]), 0)]

    bars = []
    for tip, base in pairs:
        parts, vertex = [], tip
        while value[vertex] < value[base]:
            parts.append(limbs[vertex])
            vertex = limbs[vertex].parent
        if parts and value[base] - value[tip] >= shortest_um:
            diameter = float(np.concatenate([part.diameter for part in parts]).mean())
            path = np.concatenate([part.path for part in parts])
            bars.append(Branch(float(value[tip]), float(value[base]) + 0.0, diameter, path))
    return bars
