"""Prints where the estimated time of a model's geometry goes, for docs/ports.md.

Usage: PYTHONPATH=build/site:tests .venv-ports/bin/python -m ports.geometry_time
"""

import os
from collections import defaultdict
from unittest import mock

from torch.utils._python_dispatch import TorchDispatchMode

import geomops
import torch
from geomops._tools.bench.report import markdown


class Stopwatch(TorchDispatchMode):
    """For each of our operators, lists its calls as (estimate, estimate if scalar code is slow, sizes)."""

    def __init__(self):
        super().__init__()
        self.calls = defaultdict(list)

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if operator.namespace != "geomops":
            return operator(*args, **kwargs or {})
        with mock.patch.dict(os.environ, GEOMOPS_BACKEND="sim"), geomops.sim.profile() as profile:
            result = operator(*args)
        shapes = [tuple(each.shape) for each in args if getattr(each, "ndim", 0) > 1]
        self.calls[operator._opname].append((profile.microseconds, profile.slow_scalar_microseconds, shapes))
        return result


def table(model, batch):
    with torch.no_grad(), Stopwatch() as stopwatch:
        model.test_step(batch)
    times = {name: sum(call[0] for call in calls) for name, calls in stopwatch.calls.items()}
    rows = []
    for name in sorted(times, key=times.get, reverse=True):
        calls = stopwatch.calls[name]
        longest, _, shapes = max(calls)
        rows.append(
            {
                "Operator": f"`{name}`",
                "Calls": len(calls),
                "us": times[name],
                "Share": f"{times[name] / sum(times.values()):.0%}",
                "us if scalar code is slow": sum(call[1] for call in calls),
                "Longest call, us": longest,
                "Its input": ", ".join(map(str, shapes)),
            }
        )
    return rows


if __name__ == "__main__":
    geomops.torch.register_mmcv()
    from ports.models3d import STREET, build, scenes

    scene = "PointRCNN", 1, 16384, STREET
    print(markdown(table(build("PointRCNN", {}, scenes(*scene))[0], scenes(*scene))))
