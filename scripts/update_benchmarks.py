"""Rewrites the tables and the chart of docs/benchmarks.md from the files that `geomops bench --json` wrote.

Usage: python scripts/update_benchmarks.py RUN.json...      Needs matplotlib. Tables that no run holds stay as they are.
"""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path

from matplotlib.figure import Figure

from geomops._tools.bench.report import Row, markdown

DOCS = Path(__file__).resolve().parents[1] / "docs"
FASTER, SLOWER = "#2a6fb0", "#c8553d"


def draw(rows: list[Row]) -> None:
    ratios = [row["times faster"] for row in rows]
    figure = Figure(figsize=(8, 0.24 * len(rows) + 0.8), layout="constrained")
    axes = figure.subplots()
    colors = [FASTER if ratio >= 1 else SLOWER for ratio in ratios]
    bars = axes.barh([row["workload"] for row in rows], [ratio - 1 for ratio in ratios], left=1, color=colors)
    labels = [f"{ratio:.{0 if ratio >= 10 else 1}f}  {row['fastest peer']}" for ratio, row in zip(ratios, rows)]
    axes.bar_label(bars, labels, padding=3, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlim=(min(*ratios, 1) / 15, max(ratios) * 15), ylim=(len(rows) - 0.4, -0.6))
    axes.set_xlabel("times faster than the fastest peer, one thread")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "benchmarks.png", dpi=110)


def replace_section(page: str, name: str, text: str) -> str:
    """A section lies between the comments <!-- name --> and <!-- end -->."""
    pattern = rf"(<!-- {name} -->\n).*?(<!-- end -->)"
    return re.sub(pattern, lambda match: f"{match[1]}{text}\n{match[2]}", page, count=1, flags=re.DOTALL)


def main(paths: list[str]) -> None:
    page = (DOCS / "benchmarks.md").read_text()
    for path in paths:
        run = json.loads(Path(path).read_text())
        for name, rows in run["tables"].items():
            page = replace_section(page, name, markdown(rows))
        if "peers" in run["tables"]:
            page = replace_section(page, "host", run["host"])
            draw(run["tables"]["peers"])
    (DOCS / "benchmarks.md").write_text(page)


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
