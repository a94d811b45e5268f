"""The demo's picture, as SVG, so that drawing it needs no other package. A panel is 400 units square."""

from __future__ import annotations

import numpy as np

from geomops._runtime.arrays import Array

COLORS = ("#38bdf8", "#fbbf24", "#f472b6", "#4ade80", "#a78bfa", "#fb923c", "#2dd4bf", "#f87171", "#bef264")
# Silhouettes in the unit square.
SHAPES = (
    "M0 .8V.52L.16 .42L.3 0H.66L.8 .4L1 .5V.8H.89A.1 .2 0 0 1 .69 .8H.31A.1 .2 0 0 1 .11 .8Z"
    "M.23 .4H.47V.09H.33ZM.5 .4H.74L.63 .09H.5Z",
    "M.5 0A.24 .085 0 1 0 .51 0ZM.2 .19H.8L1 .55H.82L.74 .38L.78 1H.56L.5 .6L.44 1H.22L.26 .38L.18 .55H0Z",
)
PIXELS_PER_METRE = 12.5


def document(columns: list[dict[str, str]]) -> str:
    """Each column gives its panels by title."""
    width, height = 416 * len(columns) + 16, 448 * len(columns[0]) + 16
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif">',
        '<rect width="100%" height="100%" fill="#0b1120"/>',
    ]
    for column, panels in enumerate(columns):
        for row, (title, content) in enumerate(panels.items()):
            left, top = 16 + 416 * column, 48 + 448 * row
            parts.append(f'<text x="{left}" y="{top - 16}" font-size="16" fill="#e2e8f0">{title}</text>')
            parts.append(f'<svg x="{left}" y="{top}" width="400" height="400">')
            parts.append(f'<rect width="400" height="400" fill="#141d31"/>{content}</svg>')
    return "\n".join([*parts, "</svg>\n"])


def street(objects: Array, kinds: Array) -> str:
    parts = [
        '<path d="M0 190V60H50V96H96V36H150V120H186V190ZM230 190V104H268V54H330V88H400V190Z" fill="#1a2540"/>',
        '<rect y="190" width="400" height="210" fill="#202c48"/>',
    ]
    for (x0, y0, x1, y1), kind in zip(objects, kinds):
        parts.append(f'<path d="{SHAPES[kind]}" transform="matrix({x1 - x0} 0 0 {y1 - y0} {x0} {y0})" fill="#64748b"/>')
    return "".join(parts)


def detections(boxes: Array, kinds: Array, scores: Array) -> str:
    return "".join(_box(box, COLORS[kind], 0.8, score) for box, kind, score in zip(boxes, kinds, scores))


def selections(boxes: Array, kinds: Array, overlaps: Array) -> str:
    frames = [_box(box, COLORS[kind], 2, 1) for box, kind in zip(boxes, kinds)]
    tags = [_tag(box[0] - 1, box[1], COLORS[kind], overlap) for box, kind, overlap in zip(boxes, kinds, overlaps)]
    return "".join(frames + tags)


def cloud(points: Array) -> str:
    return _dots(points, "#64748b", 1.4)


def regions(points: Array, owners: Array) -> str:
    """Each point in its owner's colour; -1 is no owner."""
    owned = (_dots(points[owners == owner], _color(owner), 2) for owner in range(owners.max() + 1))
    return cloud(points[owners < 0]) + "".join(owned)


def proposals(boxes: Array, scores: Array) -> str:
    return "".join(_turned_box(box, COLORS[0], 0.8, score) for box, score in zip(boxes, scores))


def cars(boxes: Array, overlaps: Array) -> str:
    parts = []
    for number, (box, overlap) in enumerate(zip(boxes, overlaps)):
        x, y = _from_above(box)
        parts += [_turned_box(box, _color(number), 1.5, 1), _tag(x - 16, y - 32, _color(number), overlap)]
    return "".join(parts)


def samples(centers: Array) -> str:
    return _dots(centers, "#0b1120", 13) + _dots(centers, "#e2e8f0", 9)


def balls(points: Array, centers: Array, indices: Array, radius: float) -> str:
    parts = [cloud(points)]
    for number, ((x, y), row) in enumerate(zip(_from_above(centers), indices)):
        style = f'fill="{_color(number)}" fill-opacity=".12" stroke="{_color(number)}"'
        parts.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{PIXELS_PER_METRE * radius}" {style}/>')
        parts.append(_dots(points[row], _color(number), 2.8))
    return "".join(parts)


def grid(values: Array, left: float, top: float, side: float) -> str:
    """A square for each value, opaque from 1.5 on."""
    squares = (
        f'<rect x="{left + side * x:.1f}" y="{top + side * y:.1f}" width="{side - 1:.1f}" height="{side - 1:.1f}" '
        f'opacity="{min(value / 1.5, 1):.2f}"/>'
        for (y, x), value in np.ndenumerate(values)
        if value > 0
    )
    return f'<g fill="{COLORS[0]}">{"".join(squares)}</g>'


def cutouts(grids: Array) -> str:
    return "".join(
        grid(values + 0.08, 14 + 192 * (number % 2), 35 + 120 * (number // 2), 15)
        for number, values in enumerate(grids)
    )


def _color(number: int) -> str:
    return COLORS[number % len(COLORS)]


def _from_above(points: Array) -> Array:
    return 200 + PIXELS_PER_METRE * points[..., :2]


def _tag(left: float, bottom: float, color: str, value: float) -> str:
    plate = f'<rect x="{left:.1f}" y="{bottom - 15:.1f}" width="32" height="15" fill="{color}"/>'
    return f'{plate}<text x="{left + 3:.1f}" y="{bottom - 3:.1f}" font-size="11.5">{value:.2f}</text>'


def _turned_box(box: Array, color: str, width: float, opacity: float) -> str:
    (x, y), half = _from_above(box), PIXELS_PER_METRE * box[3:5] / 2
    frame = _box(np.concatenate([-half, half]), color, width, opacity)
    return f'<g transform="translate({x:.1f} {y:.1f}) rotate({np.degrees(box[6]):.1f})">{frame}</g>'


def _box(box: Array, color: str, width: float, opacity: float) -> str:
    x0, y0, x1, y1 = (f"{value:.1f}" for value in box)
    style = f'fill="none" stroke="{color}" stroke-width="{width}" stroke-opacity="{opacity:.2f}"'
    return f'<path d="M{x0} {y0}H{x1}V{y1}H{x0}Z" {style}/>'


def _dots(points: Array, color: str, size: float) -> str:
    path = "".join(f"M{x:.1f} {y:.1f}h.1" for x, y in _from_above(points))
    return f'<path d="{path}" stroke="{color}" stroke-width="{size}" stroke-linecap="round"/>'
