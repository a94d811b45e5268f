"""The `geomops` command and the NumPy example."""

import shlex
import subprocess
from xml.etree import ElementTree

import pytest

from geomops._runtime import backends
from geomops._tools import cases, check, cli
from support.common import output_of, run_python

INSTALLED = "numpy", "cpu", "sim", "npu"


@pytest.fixture
def geomops_command(capsys):
    def run(*arguments):
        status = cli.main([str(argument) for argument in arguments])
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture
def wrong_cpu_iou(monkeypatch):
    place = backends.host_place("cpu")
    right = place.call

    def wrong(entry, inputs, scalars, outputs):
        right(entry, inputs, scalars, outputs)
        if entry.name == "aclnnIou":
            outputs[0][-1:, -1:] = 42

    monkeypatch.setattr(place, "call", wrong)


def test_info_lists_every_back_end():
    lines = output_of("-m", "geomops", "info").splitlines()
    assert lines[0].startswith("geomops 0.") and "NumPy" in lines[0]
    assert [line.split()[0] for line in lines[1:5]] == ["npu", "sim", "cpu", "numpy"]
    assert "simulated Ascend910B2" in lines[2]
    assert lines[5] == "host arrays go to: cpu"


@pytest.mark.backends("cpu", "sim", "npu")
def test_demo(backend, geomops_command, tmp_path):
    status, text = geomops_command("demo", "--backend", backend, "-o", tmp_path / "a demo.svg")
    assert status == 0 and text.count("same as NumPy") == 10 - text.count("is not supported on the chip") > 0
    titles = [element.text for element in ElementTree.parse(tmp_path / "a demo.svg").findall("{*}text")]
    assert len(titles) == 8 and titles[1].startswith("NMS keeps 7") and titles[3].startswith("Rotated NMS keeps 6")


def test_numpy_draws_the_picture_that_the_kernels_draw(geomops_command, tmp_path):
    for backend in "numpy", "cpu":
        assert geomops_command("demo", "--backend", backend, "-o", tmp_path / f"{backend}.svg")[0] == 0
    assert (tmp_path / "numpy.svg").read_text() == (tmp_path / "cpu.svg").read_text()


@pytest.mark.usefixtures("wrong_cpu_iou")
def test_demo_fails_on_a_wrong_result(geomops_command, tmp_path):
    status, text = geomops_command("demo", "--backend", "cpu", "-o", tmp_path / "demo.svg")
    assert status == 1 and "got 42.0" in text


def test_demo_reports_a_folder_that_is_not_there(geomops_command, tmp_path):
    status, text = geomops_command("demo", "--backend", "numpy", "-o", tmp_path / "absent/demo.svg")
    assert status == 1 and "No such file" in text


@pytest.mark.backends(*INSTALLED)
def test_check(backend, geomops_command):
    status, text = geomops_command("check", "--backend", backend)
    assert status == 0 and "FAILED" not in text and "cases passed" in text


@pytest.mark.usefixtures("wrong_cpu_iou")
def test_check_reports_wrong_results_and_errors_and_carries_on(geomops_command, monkeypatch):
    def fault(*arguments):
        raise RuntimeError("the device is on fire")

    monkeypatch.setattr(backends.host_place("cpu"), "select", fault)
    monkeypatch.setattr(check, "OPERATORS", [cases.iou, cases.stack_ball_query])
    monkeypatch.setattr(cases.iou, "KNOWN_ANSWERS", cases.nms.KNOWN_ANSWERS)
    status, text = geomops_command("check", "--backend", "cpu")
    assert status == 1
    assert "FAILED iou, 9 x 67: at [8, 66] got 42.0, expected " in text
    assert "FAILED known answers, nms: RuntimeError: the device is on fire" in text
    assert "FAILED stack_ball_query" not in text


@pytest.mark.parametrize(("inexact", "status"), [({"iou"}, 0), (set(), 1)])
def test_check_lets_only_inexact_functions_be_an_ulp_off(geomops_command, monkeypatch, inexact, status):
    monkeypatch.setenv("GEOMOPS_SIM_DIV", "perturbed")
    monkeypatch.setattr(check, "OPERATORS", [cases.iou])
    monkeypatch.setattr(check, "_INEXACT", inexact)
    assert geomops_command("check", "--backend", "sim")[0] == status


@pytest.mark.backends("cpu", "sim")
def test_flags_build_a_program_that_finds_its_library(backend, geomops_command, tmp_path):
    (tmp_path / "main.c").write_text(
        '#include "acl/acl.h"\n#include "aclnnop/aclnn_iou.h"\n'
        "int main(void) { return aclnnIou(0, 0, 0, 0) == 161001 ? 0 : 1; }\n"
    )
    _, flags = geomops_command("flags", "--backend", backend)
    subprocess.run(["cc", "main.c", *shlex.split(flags)], cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "a.out"]).returncode == 0


@pytest.mark.parametrize("arguments", [[], ["check", "--backend", "gpu"], ["demo", "-o", "demo.png"]])
def test_bad_usage(geomops_command, arguments):
    with pytest.raises(SystemExit, match="2"):
        geomops_command(*arguments)


@pytest.mark.backends(*INSTALLED)
def test_numpy_example(backend, repo):
    assert output_of(repo / "examples/numpy_operators.py", GEOMOPS_BACKEND=backend).splitlines() == [
        "kept boxes: [0, 2, 3]",
        "[batch, class, box]: [[0, 0, 0], [0, 0, 3]]",
        "IoU with the best true box: ['1.00', '0.92', '0.75']",
        "neighbours: [[0, 2, 0], [1, 1, 1]]",
    ]


@pytest.mark.parametrize(("backend", "variable"), [("cpu", "GEOMOPS_CPU_LEVEL")])
def test_info_fails_where_calls_would(backend, variable):
    result = run_python("-m", "geomops", "info", "--backend", backend, **{variable: "foo"})
    assert result.returncode == 1 and "unusable" in result.stdout
