"""examples/detector_loop.c prints what a naive loop finds in its frames."""

import shlex
import sys

import numpy as np
import pytest

from multiclass_nms.reference import multiclass_nms
from support.builds import STRICT, run


def found_in(frame, anchors):
    i, classes = np.arange(anchors), np.arange(3)[:, None]
    x, y = i * 37 % 101, i * 53 % 67 + frame
    boxes, scores = np.stack([x, y, x + 24, y + 24], 1), (i * 79 + classes * 401 + frame) % 1024 / 1024
    *_, (kept,), (count,) = multiclass_nms(
        boxes[None], scores[None], score_threshold=0.75, iou_threshold=0.5, max_output=300
    )
    return f"frame {frame}: {count} detections" + (f", from anchor {kept[0]} to {kept[count - 1]}" if count else "")


@pytest.mark.parametrize(("library", "chip"), [("sim", "Ascend910B2"), ("sim", "Ascend310P3"), ("cpu", "")])
def test_frames_of_varying_size(repo, tmp_path, library, chip):
    flags = shlex.split(run(sys.executable, "-m", "geomops", "flags", "--backend", library))
    run("cc", "-std=c99", *STRICT, repo / "examples/detector_loop.c", *flags, "-o", tmp_path / "loop")
    frames = [found_in(frame, anchors) for frame, anchors in enumerate([512, 511, 2000, 0, 37, 1999])]
    called, replayed = ([f"{way}, {frame}" for frame in frames] for way in ("called", "replayed"))
    printed = run(tmp_path / "loop", GEOMOPS_SIM_SOC=chip).splitlines()
    assert printed == called + (replayed if library == "sim" else ["this runtime captures no graphs"])
