"""Farthest point sampling."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from geomops._core import _clouds, _spacing
from geomops._runtime import checks, wide
from geomops._runtime.aclnn import Entry
from geomops._runtime.arrays import Array
from geomops._runtime.place import Place


def run(place: Place, xyz: Any, samples: Any, counts: Any, repeating: bool = False) -> Any:
    dense, stacked = (REPEATING_DENSE, REPEATING_STACKED) if repeating else (DENSE, STACKED)
    xyz, counts = _clouds.take(place, "xyz", xyz, counts)
    samples = checks.integer("sample_num", samples)
    if samples < 0:
        raise ValueError(f"sample_num must not be negative, got {samples}")
    checks.at_most("sample_num", samples, checks.MAX_INDEX)

    stacks = () if counts is None else place.counts((len(xyz),), xyz_batch_cnt=counts)
    (xyz,) = place.coordinates(_spacing.judge(place, *stacks), xyz=xyz)
    indices = place.empty((*(xyz.shape[:-2] if counts is None else counts.shape), samples), "int32")
    if counts is not None:
        place.call(stacked, (xyz, *stacks), (samples,), (indices,))
    elif xyz.ndim == 3:
        place.call(dense, (xyz,), (samples,), (indices,))
    else:
        place.call(dense, (xyz[None],), (samples,), (indices[None],))
    return indices


def run_repeating(place: Place, xyz: Any, samples: Any, counts: Any) -> Any:
    """As in PointNet++, a copy of a sample is never taken."""
    return run(place, xyz, samples, counts, repeating=True)


def statement(clouds: Iterable[Array], samples: int, indices: Array, *, repeating: bool) -> None:
    for cloud, row in zip(clouds, indices):
        planes = np.ascontiguousarray(cloud.T, wide.working_type(cloud))
        finite = np.flatnonzero(np.isfinite(planes).all(axis=0))
        row[:] = finite[0] if len(finite) else -1
        if len(finite):
            chosen = finite[_spread(planes.take(finite, axis=1), samples)]
            order = (chosen if repeating else np.concatenate([chosen, np.setdiff1d(finite, chosen)]))[:samples]
            row[: len(order)] = order


def _spread(planes: Array, samples: int) -> list[int]:
    """Stops early when all points lie on samples. The scales are those of op_common/sampling_scales.h."""
    limits = np.finfo(planes.dtype)
    step, least = 2.0 ** (limits.maxexp * 3 // 4), 2.0 ** -(limits.maxexp * 9 // 16)
    chosen = [0]

    def sample_at(before: float, after: float, least: float) -> Any:
        """Adds samples while the largest gap is in range, and returns it. The factors flank the subtraction."""
        scaled, gaps = planes * before, np.full(planes.shape[1], limits.max)
        for measured, sample in enumerate(chosen, 1):
            if len(chosen) >= samples:
                break
            differences = scaled - scaled[:, sample, None]
            dx, dy, dz = differences if after == 1 else differences * after
            np.minimum(gaps, (dx * dx + dy * dy) + dz * dz, out=gaps)
            if measured == len(chosen) and least <= gaps[farthest := int(gaps.argmax())] < limits.max:
                chosen.append(farthest)
        return gaps.max()

    if sample_at(1, 1, least) == limits.max:
        sample_at(1 / step, 1, least)
        sample_at(1, 1, least)
    sample_at(1, step, float(limits.tiny))
    return chosen


def _entries(kind: str, *, repeating: bool) -> tuple[Entry, Entry]:
    def stacked(xyz: Array, counts: Array, samples: int, indices: Array) -> None:
        statement(_clouds.split(xyz, counts), samples, indices, repeating=repeating)

    entry = partial(Entry, scalars=(int,), outputs=(2,))
    return (
        entry(f"aclnnGeom{kind}", inputs=(3,), statement=partial(statement, repeating=repeating)),
        entry(f"aclnnGeomStack{kind}", inputs=(2, 1), statement=stacked),
    )


DENSE, STACKED = _entries("FarthestPointSample", repeating=False)
REPEATING_DENSE, REPEATING_STACKED = _entries("RepeatingFarthestPointSample", repeating=True)
