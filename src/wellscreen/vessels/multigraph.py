"""The graph that tracing edits. Importing networkx for it would cost as much as tracing a well."""

import heapq
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from typing import Any

Edge = dict[str, Any]


class Graph:
    """Undirected, with loops and parallel edges. Nodes and edges keep the order in which they were added."""

    def __init__(self) -> None:
        self.nodes: dict[int, dict[str, Any]] = {}
        # A node's neighbours, each with the edges that lead to it.
        self.links: dict[int, dict[int, list[Edge]]] = {}

    def add_node(self, node: int, **values: Any) -> None:
        self.nodes.setdefault(node, {}).update(values)
        self.links.setdefault(node, {})

    def remove_nodes(self, nodes: Iterable[int]) -> None:
        for node in nodes:
            del self.nodes[node]
            for other in self.links.pop(node).keys() - {node}:
                del self.links[other][node]

    def add_edge(self, a: int, b: int, edge: Edge) -> None:
        for near, far in {a: b, b: a}.items():
            self.add_node(near)
            self.links[near].setdefault(far, []).append(edge)

    def remove_edge(self, a: int, b: int, edge: Edge) -> None:
        for near, far in {a: b, b: a}.items():
            self.links[near][far] = [other for other in self.links[near][far] if other is not edge]
            if not self.links[near][far]:
                del self.links[near][far]

    def degree(self, node: int) -> int:
        return sum(map(len, self.links[node].values())) + len(self.links[node].get(node, ()))

    def edges(self, nodes: Iterable[int] | None = None) -> list[tuple[int, int, Edge]]:
        """Each edge at these nodes, or at any, once: its end among them, its other end, and itself."""
        found: list[tuple[int, int, Edge]] = []
        done = set()
        for a in self.nodes if nodes is None else nodes:
            found += [(a, b, edge) for b, edges in self.links[a].items() if b not in done for edge in edges]
            done.add(a)
        return found

    def walk(self, starts: Iterable[tuple[int, float]]) -> Iterator[tuple[int, float, int]]:
        """Dijkstra's search by the edges' `length`, from nodes with a distance each.

        Gives every node within reach, nearest first, with its distance and the node it is reached from.
        """
        turn, reached = count(), set()
        queue = sorted((distance, next(turn), node, node) for node, distance in starts)
        while queue:
            distance, _, node, before = heapq.heappop(queue)
            if node in reached:
                continue
            reached.add(node)
            yield node, distance, before
            for other, edges in self.links[node].items():
                for edge in () if other in reached else edges:
                    heapq.heappush(queue, (distance + edge["length"], next(turn), other, node))


def components(neighbours: Mapping[int, Iterable[int]]) -> list[list[int]]:
    """The sorted nodes of each connected piece."""
    pieces, unseen = [], set(neighbours)
    for first in neighbours:
        if first in unseen:
            unseen.remove(first)
            piece = [first]
            for node in piece:
                piece += (new := unseen.intersection(neighbours[node]))
                unseen -= new
            pieces.append(sorted(piece))
    return pieces
