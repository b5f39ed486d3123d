"""A network as pictures to check it by, and as GraphML for other programs."""

import cv2
import numpy as np

from wellscreen import pictures
from wellscreen.vessels.barcode import tortuosity
from wellscreen.vessels.network import Network
from wellscreen.vessels.regions import planes_of

_FRACTION_BITS = 4
_BARCODE_SIZE = (480, 720)
_MARGIN_PX = 50
_INK = (40, 40, 40)
_BAR = (178, 114, 0)
_EDGE_KEYS = ("length_um", "diameter_um", "tortuosity")


def overlay(network: Network, image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The mask's edge in blue, centrelines in orange, junctions in yellow and end points in purple."""
    picture = pictures.backdrop(image)
    pictures.draw_edges(picture, planes_of(mask).max(axis=0), pictures.SKY_BLUE)

    def place(points: np.ndarray) -> np.ndarray:
        pixels = network.in_pixels(points, picture.shape[:2])[..., -2:]
        return np.rint(pixels[..., ::-1] * 2**_FRACTION_BITS).astype(np.int32)

    paths = [place(edge["path"]) for *_, edge in network.skeleton.edges()]
    cv2.polylines(picture, paths, False, pictures.ORANGE, 1, cv2.LINE_AA, _FRACTION_BITS)
    for node, values in network.skeleton.nodes.items():
        if (degree := network.skeleton.degree(node)) != 2:
            centre = place(values["point"]).tolist()
            colour = pictures.PURPLE if degree == 1 else pictures.YELLOW
            cv2.circle(picture, centre, 2 << _FRACTION_BITS, colour, cv2.FILLED, cv2.LINE_AA, _FRACTION_BITS)
    return picture


def barcode_picture(network: Network) -> np.ndarray:
    """A bar for each branch, longest on top, placed by its distance from the centre of its piece."""
    picture = np.full((*_BARCODE_SIZE, 3), 255, np.uint8)
    bottom, right = (side - _MARGIN_PX for side in _BARCODE_SIZE)
    reach = max((-bar.birth_um for bar in network.bars), default=100.0)

    def column(distance_um: float) -> int:
        return round(_MARGIN_PX + (right - _MARGIN_PX) * distance_um / reach)

    def write(text: str, middle: int, row: int) -> None:
        width = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.5, 1)[0][0]
        cv2.putText(
            picture, text, (middle - width // 2, row), cv2.FONT_HERSHEY_SIMPLEX, 0.5, _INK, 1, cv2.LINE_AA
        )

    pitch = min(12.0, (bottom - _MARGIN_PX) / max(len(network.bars), 1))
    for rank, bar in enumerate(network.bars):
        top = round(_MARGIN_PX - 5 + rank * pitch)
        columns = slice(column(-bar.death_um), column(-bar.birth_um) + 1)
        picture[top : top + max(1, int(0.7 * pitch)), columns] = _BAR

    picture[bottom, _MARGIN_PX : right + 1] = _INK
    decade = 10 ** np.floor(np.log10(reach / 8))
    step = next(decade * factor for factor in (1, 2, 5, 10) if reach / (decade * factor) <= 8)
    for tick in np.arange(0, reach * 1.0001, step):
        picture[bottom : bottom + 5, column(tick)] = _INK
        write(f"{tick:g}", column(tick), bottom + 20)
    write("Distance from the centre along the vessels (micrometres)", column(reach / 2), bottom + 40)
    write(f"Branches: {len(network.bars)}", column(reach / 2), _MARGIN_PX // 2)
    return picture


def graphml(network: Network) -> bytes:
    """Junctions and end points with their places, and segments with their measurements."""
    graph, axes = network.skeleton, ("x_um", "y_um", "z_um")[: network.cleaned.ndim]
    number = {node: index for index, node in enumerate(graph.nodes)}
    lines = [
        '<?xml version="1.0" encoding="utf-8"?>',
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">',
    ]
    for kind, names in (("node", axes), ("edge", _EDGE_KEYS)):
        lines += [f'<key id="{name}" for="{kind}" attr.name="{name}" attr.type="double"/>' for name in names]
    lines.append('<graph edgedefault="undirected">')
    for node, values in graph.nodes.items():
        place = [round(value, 2) for value in values["point"][::-1].tolist()]
        lines.append(f'<node id="{number[node]}">{_data(axes, place)}</node>')
    for index, (a, b, edge) in enumerate(graph.edges()):
        sizes = round(edge["length"], 2), round(float(edge["diameter"].mean()), 2)
        data = _data(_EDGE_KEYS, [*sizes, round(tortuosity(edge["path"], edge["length"]), 4)])
        lines.append(f'<edge id="{index}" source="{number[a]}" target="{number[b]}">{data}</edge>')
    return "\n".join([*lines, "</graph>", "</graphml>", ""]).encode()


def _data(keys: tuple[str, ...], values: list[float]) -> str:
    return "".join(f'<data key="{key}">{value}</data>' for key, value in zip(keys, values, strict=True))
