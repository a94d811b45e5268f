"""Writes docs/families.md."""

import re

from geomops._tools.bench.report import markdown
from ports.families.trial import NO_TRAINING, RUNS

HEAD = """# Model families

`scripts/count_families.sh` writes this page. [Porting a model](ports.md#which-models-run) says what it checks. The last
column names the replaced functions that each model reached.
"""


def summary(results):
    count = [sum(result[step] == RUNS for result in results.values()) for step in ("predicts", "trains")]
    untrained = sum(result["trains"] == NO_TRAINING for result in results.values())
    aside = f"; for {untrained} more there is no training to try" if untrained else ""
    return f"Of {len(results)} families, {count[0]} predict and {count[1]} train{aside}."


def row(family, result):
    return {
        "Family": family,
        "Configuration": result["config"].partition("/")[2].removesuffix(".py"),
        "Predicts": result["predicts"].replace("|", "/"),
        "Trains": result["trains"].replace("|", "/"),
        "On geomops": ", ".join(sorted({_short(name) for name in result["served"]})) or "nothing",
    }


def write(path, package, versions, results):
    """Other packages' sections stay, since each may need an environment of its own."""
    rows = [row(family, result) for family, result in sorted(results.items())]
    old = path.read_text().split("\n## ")[1:] if path.exists() else []
    sections = [section for section in old if not section.startswith(f"{package}\n")]
    table = re.sub(r"-{4,}", "---", re.sub(" +", " ", markdown(rows)))  # aligned, it would be mostly blanks
    sections.append(f"{package}\n\n{summary(results)} With {versions}.\n\n{table}\n")
    path.write_text("\n## ".join([HEAD, *sorted(sections)]))


def _short(name):
    return f"`{name.removesuffix('.apply').removesuffix('.forward').rpartition('.')[2]}`"
