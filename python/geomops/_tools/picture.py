"""The demo's picture, as SVG, so that drawing it needs no other package. A panel is 400 units square."""

from __future__ import annotations

from geomops._runtime.arrays import Array

COLORS = ("#38bdf8", "#fbbf24", "#f472b6", "#4ade80", "#a78bfa")
# Silhouettes in the unit square.
SHAPES = (
    "M0 .8V.52L.16 .42L.3 0H.66L.8 .4L1 .5V.8H.89A.1 .2 0 0 1 .69 .8H.31A.1 .2 0 0 1 .11 .8Z"
    "M.23 .4H.47V.09H.33ZM.5 .4H.74L.63 .09H.5Z",
    "M.5 0A.24 .085 0 1 0 .51 0ZM.2 .19H.8L1 .55H.82L.74 .38L.78 1H.56L.5 .6L.44 1H.22L.26 .38L.18 .55H0Z",
)
PIXELS_PER_METRE = 12.5


def document(panels: dict[str, str]) -> str:
    width = 416 * len(panels) + 16
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="464" font-family="sans-serif">',
        '<rect width="100%" height="100%" fill="#0b1120"/>',
    ]
    for index, (title, content) in enumerate(panels.items()):
        left = 16 + 416 * index
        parts.append(f'<text x="{left}" y="32" font-size="16" fill="#e2e8f0">{title}</text>')
        parts.append(f'<svg x="{left}" y="48" width="400" height="400">')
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
    frames, tags = [], []
    for box, kind, overlap in zip(boxes, kinds, overlaps):
        frames.append(_box(box, COLORS[kind], 2, 1))
        tags.append(f'<rect x="{box[0] - 1:.1f}" y="{box[1] - 15:.1f}" width="32" height="15" fill="{COLORS[kind]}"/>')
        tags.append(f'<text x="{box[0] + 2:.1f}" y="{box[1] - 3:.1f}" font-size="11.5">{overlap:.2f}</text>')
    return "".join(frames + tags)


def balls(points: Array, centers: Array, indices: Array, radius: float) -> str:
    """Seen from above."""
    pixels = 200 + PIXELS_PER_METRE * points[:, :2]
    parts = [_dots(pixels, "#64748b", 1.4)]
    for number, ((x, y), row) in enumerate(zip(200 + PIXELS_PER_METRE * centers[:, :2], indices)):
        color = COLORS[number % len(COLORS)]
        style = f'fill="{color}" fill-opacity=".12" stroke="{color}"'
        parts.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{PIXELS_PER_METRE * radius}" {style}/>')
        parts.append(_dots(pixels[row], color, 2.8))
    return "".join(parts)


def _box(box: Array, color: str, width: float, opacity: float) -> str:
    x0, y0, x1, y1 = (f"{value:.1f}" for value in box)
    style = f'fill="none" stroke="{color}" stroke-width="{width}" stroke-opacity="{opacity:.2f}"'
    return f'<path d="M{x0} {y0}H{x1}V{y1}H{x0}Z" {style}/>'


def _dots(pixels: Array, color: str, size: float) -> str:
    path = "".join(f"M{x:.1f} {y:.1f}h.1" for x, y in pixels)
    return f'<path d="{path}" stroke="{color}" stroke-width="{size}" stroke-linecap="round"/>'
