"""Each operator on each simulated chip, as the table in docs/chips.md has it. `--chips` adds the operators' suites."""

import re

import numpy as np
import pytest

import geomops
from geomops._runtime import backends
from geomops._runtime.aclnn import Chip, UnsupportedError
from geomops._tools import check
from support.chips import SOC_NAMES, documented_operators
from support.common import BFLOAT16, assert_same
from support.sampling import each_sample

each_family = pytest.mark.parametrize("family", SOC_NAMES)
FAMILIES = {function: families for _, functions, families in documented_operators() for function in functions}


@each_sample()
@each_family
def test_a_chip_gives_the_answer_or_a_refusal(make, family, monkeypatch):
    chip = SOC_NAMES[family]
    monkeypatch.setenv("GEOMOPS_SIM_SOC", chip)
    if family not in FAMILIES[make().call.func.__name__]:
        with pytest.raises(RuntimeError, match=f"GetWorkspaceSize: .+ is not supported on the chip {chip}$") as raised:
            make()(backend="sim")
        assert isinstance(raised.value, UnsupportedError)
        return
    if family == "950":
        monkeypatch.setenv("GEOMOPS_SIM_DIV", "perturbed")  # which spares the exact division
    for n, dtype in (1, np.float32), (70, np.float32), (37, np.float16), (37, BFLOAT16):
        if dtype is BFLOAT16 and family != "950":
            with pytest.raises(ValueError, match=f"bfloat16 is not supported on the chip {chip}") as raised:
                make(n).in_type(dtype)(backend="sim")
            assert isinstance(raised.value, UnsupportedError)
        else:
            assert_same(make(n).in_type(dtype)(backend="sim"), make(n).in_type(dtype)(backend="numpy"))


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_the_iou_of_empty_boxes_saturates_on_the_310p(monkeypatch, dtype):
    monkeypatch.setenv("GEOMOPS_SIM_SOC", SOC_NAMES["310P"])
    boxes = np.array([[3, 3, 3, 3], [0, 0, 2, 2]], dtype)
    assert geomops.iou(boxes, boxes, backend="sim").tolist() == [[0, 0], [0, 1]]


@pytest.mark.parametrize("threshold", [None, -np.inf, -3e38, np.inf])
def test_the_310p_ranks_the_largest_finite_scores(monkeypatch, threshold):
    """The suites skip such scores there. The lowest ties with what fills a sort, and stands in for no threshold."""
    monkeypatch.setenv("GEOMOPS_SIM_SOC", SOC_NAMES["310P"])
    largest = np.finfo(np.float32).max
    scores = np.float32([-largest, 0, largest, -largest, largest])
    boxes = np.float32([[10 * i, 0, 10 * i + 5, 5] for i in range(5)])
    rows = geomops.non_max_suppression(boxes[None], scores[None, None], 5, 0.5, threshold, backend="sim")
    assert rows[:, 2].tolist() == [i for i in (2, 4, 1, 0, 3) if threshold is None or scores[i] > threshold]


def test_check_skips_only_what_a_chip_does_not_promise(monkeypatch, capsys):
    monkeypatch.setenv("GEOMOPS_SIM_SOC", SOC_NAMES["310P"])
    monkeypatch.setattr(check, "OPERATORS", [operator for operator in check.OPERATORS if "iou" in operator.CHECKS])
    assert check.run("sim") == 0
    text = capsys.readouterr().out
    assert "skipped: the Ascend310P3 has no bfloat16" in text and "skipped: the Ascend310P3 saturates" in text
    assert int(re.search(r"(\d+) cases passed", text)[1]) > 20


def test_the_operator_package_says_its_family(monkeypatch, tmp_path):
    folder = tmp_path / "op_api/lib"
    folder.mkdir(parents=True)
    (folder / "libcust_opapi.so").write_bytes(b"geomopsLastError")
    monkeypatch.setenv("ASCEND_CUSTOM_OPP_PATH", str(tmp_path))
    (folder / "npu_family.txt").write_text("310P\n")
    assert backends.npu_family() == "310P"


@pytest.mark.parametrize(
    "chip",
    [
        *(Chip(name, False, True, False) for name in ("Ascend910B2", "Ascend910_9391")),
        Chip("Ascend950PR_9579", False, True, True),
        *(Chip(name, True, False, False) for name in ("Ascend310P3", "Ascend910B", "Ascend910ProA", "KirinX90")),
        Chip("Ascend1", False, False, False),
    ],
    ids=lambda chip: chip.name,
)
def test_the_library_knows_each_chips_traits(chip):
    assert backends.library("sim").chip(chip.name) == chip


def test_only_what_a_chip_lacks_counts_as_unsupported(monkeypatch):
    boxes, chip = np.float32([[0, 0, 1, 1]]), "Ascend910A"
    monkeypatch.setenv("GEOMOPS_SIM_SOC", chip)
    with pytest.raises(UnsupportedError):
        geomops.iou(boxes, boxes, backend="sim")
    monkeypatch.setenv("GEOMOPS_SIM_SOC", f"{chip} is not supported on the chip")
    with pytest.raises(RuntimeError, match="is not supported on the chip") as raised:
        geomops.iou(boxes, boxes, backend="sim")
    assert not isinstance(raised.value, UnsupportedError)


SOLID, BOXES = np.float32([[[0, 0, 0, 2, 2, np.inf, 0]]]), np.float32([[0, 0, 2, 2], [0, 0, 2, 3]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: geomops.points_in_boxes(np.zeros((1, 1, 3), np.float32), SOLID), "boxes holds inf"),
        (lambda: geomops.points_in_boxes([[[0, 0, 0]]], SOLID.astype(np.float64)), "boxes holds inf"),
        (lambda: geomops.nms(BOXES, np.float16([-np.inf, 1]), 0.5), "scores holds -inf"),
        (lambda: geomops.nms(BOXES, [np.nan, 0.1], 0.5), "scores holds nan"),
        (lambda: geomops.iou(BOXES, BOXES * np.float32(2**62)), "gtboxes holds 9.2"),
        (lambda: geomops.farthest_point_sample(np.float32([[0, 0, 0], [np.nan, 0, 0]]), 2), "xyz holds nan"),
    ],
)
def test_a_chip_that_saturates_refuses_what_it_cannot_compute(call, message, monkeypatch):
    monkeypatch.setenv("GEOMOPS_BACKEND", "sim")
    call()
    monkeypatch.setenv("GEOMOPS_SIM_SOC", "Ascend310P3")
    with pytest.raises(ValueError, match=f"{message}.*, and the Ascend310P3 has no infinity or NaN"):
        call()


def test_a_chip_that_saturates_takes_the_cure_that_its_refusal_names(monkeypatch):
    monkeypatch.setenv("GEOMOPS_SIM_SOC", "Ascend310P3")
    points = np.float32([[[0.5, 0.5, 1e6], [2, 0, 0]]])
    assert geomops.points_in_boxes(points, SOLID.clip(max=4.6e18), backend="sim").tolist() == [[0, -1]]
