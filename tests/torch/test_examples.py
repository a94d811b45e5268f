"""The examples and the manual's code."""

import re
import runpy


def test_the_detector_finds_each_object_once(repo, capsys):
    runpy.run_path(str(repo / "examples" / "torch_detector.py"))["main"]()
    assert capsys.readouterr().out == "300 boxes became 3 detections, which find 3 of 3 objects\n"


def test_the_set_abstraction_layer_learns(repo, capsys):
    runpy.run_path(str(repo / "examples" / "torch_set_abstraction.py"))["main"]()
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", capsys.readouterr().out)]
    assert losses == sorted(losses, reverse=True)
    assert losses[-1] < losses[0] / 4
