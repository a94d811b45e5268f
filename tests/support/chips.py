"""The simulated chips other than A2, and how a test is kept within what each of them promises."""

import re

import numpy as np
import pytest

from geomops._runtime import backends
from geomops._runtime.host import NumpyPlace
from geomops._tools.chips import beyond_promise
from support.builds import REPO

SOC_NAMES = {
    "950": "Ascend950PR_9579",
    "310P": "Ascend310P3",
    "910A": "Ascend910A",
    "KirinX90": "KirinX90",
    "Kirin9030": "Kirin9030",
}


class _Calls:
    reasons = ()  # for each call of the current test, why it did not go to the chip, or None


def documented_operators():
    """For each row of the table in docs/chips.md: its page, its public functions, and the families that have them."""
    section = (REPO / "docs/chips.md").read_text().partition("## Operators\n\n")[2].partition("\n\n")[0]
    heading, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in section.splitlines())
    for link, functions, *cells in rows:
        families = {family for family, cell in zip(heading[2:], cells) if cell != "no"}
        yield re.search(r"\((.+)\)", link)[1], re.findall(r"`(\w+)`", functions), families


def simulate(family, monkeypatch):
    """Until the test ends. NumPy answers a call that the chip does not promise, so that the test's others still run."""
    monkeypatch.setenv("GEOMOPS_SIM_SOC", SOC_NAMES[family])
    chip, place = backends.chip("sim"), backends.host_place("sim")
    if family == "950":
        monkeypatch.setenv("GEOMOPS_SIM_DIV", "perturbed")  # so that only its exact division passes
    monkeypatch.setattr(_Calls, "reasons", [])
    monkeypatch.setattr(place, "require_computable", lambda name, array, largest: array)

    def guarded(on_chip, statement):
        def run(entry, inputs, scalars, outputs, *others):
            results = []
            if chip.saturates and not others and any(output.dtype.kind == "f" for output in outputs):
                results = [np.empty_like(output) for output in outputs]
                statement(entry, inputs, scalars, results)
            reason = beyond_promise(chip, [*inputs, *results])
            _Calls.reasons.append(reason)
            return (statement if reason else on_chip)(entry, inputs, scalars, outputs, *others)

        return run

    for name in "call", "select":
        monkeypatch.setattr(place, name, guarded(getattr(place, name), getattr(NumpyPlace(), name)))


def skip_unless_the_chip_was_reached():
    if _Calls.reasons and all(_Calls.reasons):
        pytest.skip(_Calls.reasons[0])
