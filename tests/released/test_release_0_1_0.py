"""Programs written against release 0.1.0 keep working.

tests/torch/test_release_0_1_0.py does the same for torch.
"""

import argparse
import shlex
from pathlib import Path

import pytest

import geomops
from geomops._tools import cli
from released.signatures import breaks, find
from support.builds import STRICT, run

# fmt: off
FUNCTIONS = {
    "geomops:available_backends": lambda: ...,
    "geomops:iou": lambda bboxes, gtboxes, mode="iou", eps=0.0, aligned=False, *, out=None, backend=None: ...,
    "geomops:nms": lambda boxes, scores, iou_threshold, *, labels=None, max_output=None, backend=None: ...,
    "geomops:non_max_suppression": lambda boxes, scores, max_output_boxes_per_class=0, iou_threshold=0.0,
        score_threshold=None, center_point_box=0, *, backend=None: ...,
    "geomops:set_num_threads": lambda n: ...,
    "geomops:stack_ball_query": lambda xyz, center_xyz, xyz_batch_cnt, center_xyz_batch_cnt, max_radius, sample_num, *,
        backend=None: ...,
    "geomops.sim:Profile": lambda launches=...: ...,
    "geomops.sim:Profile.save_trace": lambda self, path: ...,
    "geomops.sim:profile": lambda: ...,
}
# fmt: on
COMMANDS = [
    *(
        f"{command} --backend {name}"
        for command in ("info", "demo", "check")
        for name in ("npu", "sim", "cpu", "numpy")
    ),
    *(f"{command} --backend {name}" for command in ("bench", "flags") for name in ("npu", "sim", "cpu")),
    *("info", "demo", "check", "bench", "flags"),
    "demo -o a.svg",
    "demo --output a.svg",
    "bench --data DIR --only IoU --all-tables --seconds 0.1 --json a.json",
    "flags --cmake-dir",
]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function(name):
    module, path = name.split(":")
    assert breaks(FUNCTIONS[name], find(module, path)) == []
    assert path.split(".")[0] in find(module, "__all__")


def test_attributes():
    with geomops.sim.profile() as profile:
        geomops.iou([[0, 0, 1, 1]], [[0, 0, 1, 1]], backend="sim")
    assert 0 < profile.microseconds <= profile.slow_gather_microseconds
    assert profile.launches[0].bottleneck == "launch"
    assert set(profile.launches[0].pipe_microseconds) >= {"S", "V", "MTE2", "MTE3"}
    assert isinstance(geomops.__version__, str)


@pytest.mark.parametrize("command", COMMANDS)
def test_command(command, monkeypatch):
    class Parsed(Exception):
        pass

    def parse_and_stop(*arguments):
        parse(*arguments)
        raise Parsed

    parse = argparse.ArgumentParser.parse_args
    monkeypatch.setattr(argparse.ArgumentParser, "parse_args", parse_and_stop)
    with pytest.raises(Parsed):
        cli.main(command.split())


def test_version_flag(capsys):
    with pytest.raises(SystemExit, match="0"):
        cli.main(["--version"])
    assert capsys.readouterr().out == f"geomops {geomops.__version__}\n"


@pytest.mark.parametrize("library", ["sim", "cpu"])
def test_c_interface(library, capsys, tmp_path):
    cli.main(["flags", "--backend", library])
    flags = f"-D{library.upper()}_LIBRARY", *shlex.split(capsys.readouterr().out)
    run("cc", "-std=c99", *STRICT, Path(__file__).with_name("release_0_1_0.c"), *flags, "-o", tmp_path / "program")
    run(tmp_path / "program")


@pytest.mark.parametrize(
    ("present", "faults"),
    [
        (lambda a, b=1, *, c=2: ..., []),
        (lambda a=0, b=1, new=3, c=2, *more, newer=4, **options: ..., []),
        (lambda a, b=1: ..., ["c is gone"]),
        (lambda a, b=1, *, c=2, new: ..., ["new is new and required"]),
        (lambda a, new=0, b=1, *, c=2: ..., ["b has moved"]),
        (lambda a, *, b=1, c=2: ..., ["b is now keyword-only"]),
        (lambda a, /, b=1, *, c=2: ..., ["a is now positional-only"]),
        (lambda a, b, *, c=3: ..., ["b has lost its default", "c has lost its default"]),
    ],
)
def test_additions_pass_and_changes_do_not(present, faults):
    assert breaks(lambda a, b=1, *, c=2: ..., present) == faults
