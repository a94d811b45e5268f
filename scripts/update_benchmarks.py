"""Rewrites the manual's figures and its chart from files that `geomops bench --json` wrote.

Usage: python scripts/update_benchmarks.py FILE.json...

Figures that the files lack stay as they are. The README's need both the cpu's run and the simulator's, and the chart
needs matplotlib.
"""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path
from statistics import median

from geomops._tools.bench.report import Row, cell, markdown

ROOT = Path(__file__).resolve().parents[1]
PAGES = "README.md", "docs/benchmarks.md", "docs/benchmark_tables.md"
FASTER, SLOWER = "#2a6fb0", "#c8553d"
READINGS = "estimate us", "with slow GatherMask", "with slow scalar code"

SIM_SUMMARY = {"estimate us": "estimate, us", "launches": "launches"}
FLOAT64_SUMMARY = {
    "times float32": "times its float32 time",
    "moved": "in UTM, times its time at the origin",
    "times faster": "times faster than the fastest peer",
}

# The lines of the chart and of the summaries, and how their workloads' names start.
KINDS = {
    "IoU": "IoU",
    "GIoU, DIoU, CIoU": "[GDC]IoU",
    "NMS": "NMS",
    "multiclass NMS": "multiclass",
    "rotated IoU": "rotated IoU",
    "rotated NMS": "rotated NMS",
    "RoIAlign": "RoIAlign",
    "points in boxes": "points in boxes",
    "ball query": "ball query",
    "sampling": "sampling",
    "neighbours": r"\d+ neighbours",
    "voxels": "voxel",
}

HEADLINES = {
    "IoU, 4096 x 4096": "IoU 4096 x 4096",
    "NMS, 12,000 region proposals": "NMS RPN 12000",
    "NMS, 100 boxes": "NMS 100 boxes",
    "NMS, 100,000 boxes that seldom touch": "NMS sparse 100000",
    "a detector's post-processing, 32 images": "multiclass NanoDet predict",
    "rotated IoU, 1000 x 1000": "rotated IoU 1000 x 1000, clustered",
    "rotated NMS, 9000 cars to 512": "rotated NMS 9000 at 0.8, limit 512",
    "RoIAlign, 1000 regions on four maps": "RoIAlign 1000 regions 7 x 7",
    "points in boxes, 16,384 x 50": "points in boxes KITTI proposals 16384 x 50",
    "ball query, 2048 centres in a LiDAR scan": "ball query KITTI M=2048",
    "sampling, 2048 of that scan's 120,268 points": "sampling KITTI to 2048",
    "3 neighbours, 16,384 among 4096": "3 neighbours KITTI, 16384 among 4096",
    "that scan's voxels, for SECOND": "voxelize SECOND KITTI",
}


def draw(peers: list[Row]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 4.2), layout="constrained")
    axes = figure.subplots()
    for kind, start in KINDS.items():
        ratios = [row["times faster"] for row in peers if re.match(start, row["workload"]) and "times faster" in row]
        colors = [FASTER if ratio >= 1 else SLOWER for ratio in ratios]
        axes.scatter(ratios, [kind] * len(ratios), s=22, c=colors, alpha=0.6, linewidths=0)
        axes.scatter(median(ratios), kind, s=160, c="black", marker="|")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlabel="times faster than the fastest peer: a dot for each workload, a bar at the median")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.invert_yaxis()
    axes.grid(axis="y", color="#eeeeee")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(ROOT / "docs/benchmarks.png", dpi=110)


def headline(label: str, name: str, tables: dict[str, list[Row]]) -> Row:
    """Where the input also comes shuffled, the range covers both orders, and the CPU has the less favourable."""
    sim, peers = ([r for r in tables[key] if r["workload"] in (name, f"{name}, shuffled")] for key in ("sim", "peers"))
    estimates = sorted({round(row[reading]) for row in sim for reading in READINGS})
    cpu = min(peers, key=lambda row: row["times faster"])
    return {
        "Workload": label,
        "Ascend 910B2, estimated, us": f"{estimates[0]}" + (f" to {estimates[-1]}" if len(estimates) > 1 else ""),
        "One CPU core, measured, ms": cpu["geomops ms"],
        "Fastest other CPU package": cpu["fastest peer"],
        "Its ms": cpu["its ms"],
    }


def summary(rows: list[Row], columns: dict[str, str]) -> list[Row]:
    """The range of some columns for each kind of workload, under new headings."""

    def span(values: list[float]) -> str:
        return " to ".join(dict.fromkeys(map(cell, (min(values), max(values))))) if values else ""

    kinds = {kind: [row for row in rows if re.match(start, row["workload"])] for kind, start in KINDS.items()}
    return [
        {"operator": kind, "workloads": len(its)}
        | {heading: span([row[key] for row in its if key in row]) for key, heading in columns.items()}
        for kind, its in kinds.items()
        if its
    ]


def fill(page: Path, sections: dict[str, str]) -> None:
    """A section lies between the comments <!-- name --> and <!-- end -->."""
    section = re.compile(r"<!-- ([\w-]+) -->\n.*?<!-- end -->", re.DOTALL)
    filled = {name: f"<!-- {name} -->\n{text}\n<!-- end -->" for name, text in sections.items()}
    page.write_text(section.sub(lambda match: filled.get(match[1], match[0]), page.read_text()))


def main(*paths: str) -> None:
    runs = [json.loads(Path(path).read_text()) for path in paths]
    tables = {name: rows for run in runs for name, rows in run["tables"].items()}
    if "sim" in tables:
        tables["sim-summary"] = summary(tables["sim"], SIM_SUMMARY)
    if "float64" in tables:
        rows = [
            row | {"moved": row["in UTM ms"] / row["float64 ms"]} if "in UTM ms" in row else row
            for row in tables["float64"]
        ]
        tables["float64-summary"] = summary(rows, FLOAT64_SUMMARY)
    if "sim" in tables and "peers" in tables:
        tables["headlines"] = [headline(label, name, tables) for label, name in HEADLINES.items()]
    sections = {name: markdown(rows) for name, rows in tables.items()}
    if "peers" in tables:
        sections["host"] = next(run["host"] for run in runs if "peers" in run["tables"])
        draw(tables["peers"])
    for page in PAGES:
        fill(ROOT / page, sections)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 1 else sys.exit(__doc__)
