import subprocess
import sys

import networkx as nx
from hypothesis import given
from hypothesis import strategies as st

from wellscreen.vessels.multigraph import Graph, components

NODES = st.integers(0, 7)


@given(st.lists(st.tuples(NODES, NODES, st.integers(0, 9), st.booleans()), max_size=20), st.sets(NODES))
def test_the_graph_agrees_with_networkx(edges, dropped):
    ours, theirs = Graph(), nx.MultiGraph()
    theirs.add_nodes_from(range(8))
    for node in theirs:
        ours.add_node(node)
    for a, b, length, stays in edges:
        ours.add_edge(a, b, edge := {"length": length})
        if stays:
            theirs.add_edge(a, b, length=length)
        else:
            ours.remove_edge(a, b, edge)
    ours.remove_nodes(dropped)
    theirs.remove_nodes_from(dropped)

    assert ours.edges() == list(theirs.edges(data=True))
    assert {node: ours.degree(node) for node in ours.nodes} == dict(theirs.degree)
    assert components(ours.links) == [sorted(piece) for piece in nx.connected_components(theirs)]
    for start in theirs:
        distances = {node: distance for node, distance, _ in ours.walk([(start, 0)])}
        assert distances == nx.single_source_dijkstra_path_length(theirs, start, weight="length")


def test_measuring_vessels_does_not_import_networkx():
    code = "import sys, wellscreen.measure.vessels; sys.exit('networkx' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
