"""Models for a release to save. Run under that release, this writes them and their results into a folder."""

import sys
from functools import partial
from pathlib import Path

import geomops
import geomops.torch
import torch
from geomops.torch import batched_nms, box_iou, nms

SECOND_RELEASE = hasattr(geomops, "rotated_iou")


def inputs(seed):
    generator = torch.Generator().manual_seed(seed)
    corners = torch.rand(12, 2, 2, generator=generator).cumsum(1).flatten(1) * 10
    return corners.requires_grad_(), torch.rand(12, generator=generator), torch.rand(12, 3, generator=generator)


def outcome(model, seed=1):
    """The results for other inputs than the traced ones, and the gradient of their sum."""
    boxes, *others = inputs(seed)
    results = model(boxes, *others)
    total = sum(result.sum() for result in results if result.is_floating_point())
    return [result.detach() for result in results], torch.autograd.grad(total, boxes)


class Scripted(torch.nn.Module):
    def forward(self, boxes, scores, points):
        return box_iou(boxes, boxes + 1), nms(boxes, scores, 0.3), batched_nms(boxes, scores, scores > 0.5, 0.3)


class ScriptedOperators(torch.nn.Module):
    """The first release's functions could only be traced."""

    def forward(self, boxes, scores, points):
        overlaps = torch.ops.geomops.iou(boxes, boxes + 1, "iou", 0.0, False, None)
        return overlaps, torch.ops.geomops.nms(boxes, scores, None, 0.3, None, None)


class Pickled(torch.nn.Module):
    """A pickle names the class of each layer, and each function that the model holds."""

    def __init__(self):
        super().__init__()
        self.grouper = geomops.torch.QueryAndGroup(0.5, 4)
        self.overlaps = [geomops.iou, box_iou, geomops.torch.bbox_overlaps]
        self.selections = [partial(each, iou_threshold=0.3) for each in (geomops.nms, nms)]
        self.public = {name: getattr(module, name) for module in (geomops, geomops.torch) for name in module.__all__}

    def forward(self, boxes, scores, points):
        counts = torch.tensor([12], dtype=torch.int32)
        grouped = self.grouper(points, counts, points, counts, boxes)
        return (
            *grouped,
            *(each(boxes, boxes + 1) for each in self.overlaps),
            *(each(boxes, scores) for each in self.selections),
        )


class EveryOperator(torch.nn.Module):
    def forward(self, boxes, scores, points):
        fixed, counts = boxes.detach(), torch.full((1,), 12)
        results = [
            geomops.iou(boxes, boxes + 1),
            geomops.iou(fixed, fixed, out=torch.empty(12, 12)),
            box_iou(boxes.view(2, 6, 4), boxes.view(2, 6, 4) + 1),
            geomops.torch.bbox_overlaps(boxes, boxes + 1, "iof"),
            geomops.nms(boxes, scores, 0.3),
            nms(boxes, scores, 0.3),
            geomops.non_max_suppression(boxes[None], points.T[None], 3, 0.3),
            geomops.stack_ball_query(points.T, points, counts, counts, 0.5, 4),
        ]
        if not SECOND_RELEASE:
            return tuple(results)
        turned = torch.cat([boxes, scores[:, None]], 1)
        solids = torch.cat([points, points, scores[:, None]], 1)
        options = {"score_threshold": 0.2, "iou_threshold": 0.3, "max_output": 5}
        return (
            *results,
            torch.ops.geomops.batched_iou(boxes[None], boxes[None] + 1, "iou", 0.0, False, None),
            geomops.torch.complete_box_iou_loss(boxes, boxes + 1),
            geomops.rotated_iou(turned, turned + 1),  # a constant, as for the drop-ins that call the same operator
            geomops.rotated_nms(turned, scores, 0.3),
            *geomops.rotated_nms(turned, scores, 0.3, padded=True),
            *geomops.nms(boxes, scores, 0.3, padded=True),
            *geomops.non_max_suppression(boxes[None], points.T[None], 3, 0.3, padded=True),
            *geomops.multiclass_nms(fixed[None], points.T[None], **options),
            geomops.points_in_boxes(points[None], solids[None]),
            geomops.stack_ball_query(points.T, points, counts, counts, 0.5, 4, min_radius=0.2),
            geomops.farthest_point_sample(points.round(), 12),  # with repeats, likewise
            *geomops.nearest_neighbors(boxes[:, :3], points, 2),
        )


def save(folder):
    scriptable = Scripted if SECOND_RELEASE else ScriptedOperators
    torch.jit.script(scriptable()).save(folder / "scripted.pt")
    torch.jit.trace(Scripted(), inputs(0)).save(folder / "traced.pt")
    torch.export.save(torch.export.export(EveryOperator(), inputs(0)), folder / "exported.pt2")
    torch.save(Pickled(), folder / "pickled.pt")
    models = {"scripted": scriptable, "traced": Scripted, "exported": EveryOperator, "pickled": Pickled}
    torch.save({name: outcome(model()) for name, model in models.items()}, folder / "outcomes.pt")
    (folder / "operators.txt").write_text(" ".join(torch.ops.geomops))


if __name__ == "__main__":
    from released.saved_models import save  # so that pickles do not name __main__

    save(Path(sys.argv[1]))
