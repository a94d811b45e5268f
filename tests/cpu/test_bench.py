"""`geomops bench` runs, compares answers and refuses bad options. Its times are not checked."""

import json

import numpy as np
import pytest

from geomops._runtime import backends
from geomops._tools.bench import cpu, npu, sim
from geomops._tools.bench.command import main, workloads
from geomops._tools.cases.iou.workloads import Iou
from geomops._tools.cases.nms.workloads import Nms
from geomops._tools.cases.stack_ball_query.workloads import BallQuery
from support.common import output_of


def run_bench(tmp_path, *options):
    """In a process of its own, since it sets thread counts."""
    path = tmp_path / "run.json"
    text = output_of("-m", "geomops", "bench", "--seconds", "0.001", "--json", path, *options, timeout=600)
    return text, json.loads(path.read_text())["tables"]


@pytest.fixture
def small(rng):
    boxes = next(workloads("NMS 100 boxes", None)).boxes
    points, scores = rng.random((2, 200, 3), np.float32), rng.random((1, 100), np.float32)
    return [
        Iou("iou", boxes, boxes),
        Nms("nms", boxes, scores, 0.5),
        Nms("labelled", boxes, scores, 0.5, labels=rng.integers(3, size=100)),
        BallQuery("balls", points, points[:, :9], 0.3, 4),
    ]


def test_cpu_beside_peers(tmp_path):
    text, tables = run_bench(tmp_path, "--only", "iou 100 x 100$|100 boxes")
    iou, nms = tables["peers"]
    assert "NumPy" in iou["peers ms"] and "onnxruntime" in nms["peers ms"]
    for row in (iou, nms):
        assert row["other answers"] == ""
        assert f"| {row['workload']} " in text


def test_the_ratio_is_to_the_fastest_peer(small, monkeypatch):
    ours = small[0].call("cpu")
    monkeypatch.setattr(cpu.peers, "installed", lambda workload: [("slow", ours), ("quick", ours), ("fair", ours)])
    monkeypatch.setattr(cpu, "shortest_ms", lambda calls, seconds: [2, 50, 6, 7])
    (row,) = cpu.beside_peers(small[:1], 0)
    assert (row["geomops ms"], row["fastest peer"], row["its ms"], row["times faster"]) == (2, "quick", 6, 3)


@pytest.mark.slow
def test_all_tables(tmp_path):
    _, tables = run_bench(tmp_path, "--all-tables", "--only", "RPN 12000$")
    (scaling,) = tables["scaling"]
    assert 9 < scaling["MB at 10x"] / scaling["MB"] < 11
    assert {"ball query, outlier", "NMS, one huge"} <= {row["workload"] for row in tables["indexes"]}
    assert any("600 x 1 diagonal" in row["workload"] for row in tables["distorted"])


def test_float64_table_alone(tmp_path):
    _, tables = run_bench(tmp_path, "--float64", "--only", "IoU 1000 x 1000$|NMS 100 boxes")
    assert list(tables) == ["float64"]
    for row in tables["float64"]:
        assert row["times float32"] == row["float64 ms"] / row["float32 ms"] and row["in UTM ms"] > 0


def test_a_workload_in_utm_has_its_answer_at_the_origin(small):
    for workload in small:
        near, far = (workload.in_float64(origin) for origin in ((0, 0), cpu.UTM))
        assert all(getattr(far, name).max() > 5e6 for name in far.map_axes)
        np.testing.assert_allclose(far.call("cpu")(), near.call("cpu")(), atol=1e-6)


def test_sim_estimates(tmp_path):
    text, tables = run_bench(tmp_path, "--backend", "sim", "--only", "IoU 1000 x 1000$")
    (row,) = tables["sim"]
    assert row["bound us"] < row["estimate us"] <= row["with slow GatherMask"]
    assert row["estimate us"] < row["with slow scalar code"]
    assert row["equals cpu"] == "yes"
    assert "Estimates" in text


def test_bound_of_iou_is_the_time_to_write_half_of_it_back():
    workload = next(workloads("IoU 4096", None))
    assert sim.bound_microseconds(workload, np.empty((4096, 4096), np.float32)) == pytest.approx(47 / 2, abs=0.5)


def test_device_events_over_the_shim(small):
    rows = list(npu.on_device(small, 0.001, device="sim"))
    assert [row["workload"] for row in rows] == ["iou", "nms", "labelled", "balls"]
    assert all(row["geomops us"] > 0 and row["cpu back end us"] > 0 for row in rows)


def test_the_device_is_busy_from_before_the_first_event_to_the_second(small, monkeypatch):
    """An event on an idle stream would count the host's time to launch. The shim's clock cannot show that."""
    steps, library, runtime = [], backends.library("sim"), backends.runtime("sim")

    def logged(step, function):
        return lambda *arguments: steps.append(step) or function(*arguments)

    checked = runtime.checked
    monkeypatch.setattr(library, "launch", logged("launch", library.launch))
    monkeypatch.setattr(runtime, "synchronize", logged("wait", runtime.synchronize))
    monkeypatch.setattr(runtime, "checked", lambda name, *types: logged(name, checked(name, *types)))
    next(npu.on_device(small, 0, device="sim"))
    timed = ["launch", "aclrtRecordEvent", *["launch"] * npu.REPEATS, "aclrtRecordEvent", "wait"]
    assert steps[steps.index("launch") :][: len(timed)] == timed


def test_a_different_answer_is_reported(small):
    for workload in small:
        ours = workload.call("cpu")()
        theirs = ours.copy()
        as_peer = (lambda rows: [rows]) if isinstance(workload, BallQuery) else np.asarray
        assert workload.disagreement("peer", as_peer(theirs), ours) is None
        theirs[-1] += 1000
        assert workload.disagreement("peer", as_peer(theirs), ours)


def test_a_damaged_data_file_is_named_and_leaves_no_json(tmp_path, capsys):
    path = tmp_path / "iou_mot15_tud_stadtmitte.npz"
    np.savez(path, det_boxes=np.zeros((99, 4)))
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(SystemExit, match="2"):
        main(["--data", str(tmp_path), "--json", str(tmp_path / "run.json")])
    assert f"{path} is not a whole .npz file" in capsys.readouterr().err
    assert not (tmp_path / "run.json").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--only", "("], "must be a regular expression"),
        (["--only", "KITTI"], "real ones need --data"),
        (["--data", "no such folder"], "no such folder"),
        (["--json", "no such folder/run.json"], "no such folder"),
        (["--seconds", "nan"], "--seconds must be"),
    ],
)
def test_bad_options(capsys, options, message):
    with pytest.raises(SystemExit, match="2"):
        main(options)
    assert message in capsys.readouterr().err
