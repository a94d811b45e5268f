"""A few of the families that scripts/count_families.sh counts, which between them reach all that the others do."""

import re

import pytest

import geomops
from ports.families import configs, page, trial

geomops.torch.register_mmdet()

# CornerNet is here for soft NMS, which counts as `batched_nms`.
FAMILIES = "carafe", "centernet", "cornernet", "dcnv2", "dino", "guided_anchoring", "pisa", "strong_baselines"


@pytest.fixture(scope="module")
def published(repo):
    """The rows of mmdetection's table, by family."""
    section = (repo / "docs/families.md").read_text().split("\n## mmdet\n")[1].split("\n## ")[0]
    rows = [line.strip("| ").split(" | ") for line in section.splitlines() if line.startswith("|")]
    return {row[0]: row for row in rows[2:]}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("family", FAMILIES)
def test_it_predicts_and_trains_as_published(family, published):
    result = trial.trial("mmdet", configs.chosen("mmdet", family))
    assert (result["predicts"], result["trains"]) == (trial.RUNS, trial.RUNS)
    assert list(page.row(family, result).values()) == published[family]


def test_these_reach_all_that_any_family_does(published):
    def reached(families):
        return {name for family in families for name in re.findall("`(.*?)`", published[family][-1])}

    assert list(published) == configs.families("mmdet")
    assert reached(FAMILIES) == reached(published)
    assert {"nms_match", "roi_align", "sigmoid_focal_loss"} < reached(FAMILIES)


@pytest.mark.filterwarnings("ignore")
def test_a_missing_operator_is_named(monkeypatch):
    """Without the drop-in, only the focal loss of a card's tensors is missing."""
    from mmdet.models.losses import focal_loss

    monkeypatch.setattr(focal_loss, "_sigmoid_focal_loss", focal_loss._sigmoid_focal_loss.__wrapped__)
    result = trial.trial("mmdet", configs.chosen("mmdet", "fcos"), on_error=lambda: None)
    assert (result["predicts"], result["trains"]) == (trial.RUNS, "lacks `sigmoid_focal_loss_forward`")


@pytest.mark.exhaustive
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("family", ["3dssd", "dgcnn", "dynamic_voxelization", "parta2", "pv_rcnn", "second"])
def test_a_family_of_mmdetection3d_predicts_and_trains(family):
    geomops.torch.register_mmdet3d()
    result = trial.trial("mmdet3d", trial.adapter("mmdet3d").configurations("mmdet3d")[family])
    assert (result["predicts"], result["trains"]) == (trial.RUNS, trial.RUNS)
