"""Plain formulas to differentiate, and plain loops for what mmcv and OpenPCDet have only as CUDA."""

from torch.utils._pytree import tree_flatten

import torch


def random_boxes(*shape, seed=0):
    generator = torch.Generator().manual_seed(seed)
    corner, size = torch.rand(2, *shape, 2, generator=generator)
    return torch.cat([corner * 40, corner * 40 + size * 30 + 1], dim=-1)


def random_points(*shape, seed=0):
    return torch.rand(*shape, 3, generator=torch.Generator().manual_seed(seed))


def bbox_overlaps(first, second, mode="iou", aligned=False, offset=0):
    if not aligned:
        first = first[:, None]
    sides = (torch.min(first[..., 2:], second[..., 2:]) - torch.max(first[..., :2], second[..., :2]) + offset).clamp(0)
    intersection = sides[..., 0] * sides[..., 1]
    areas = [(box[..., 2] - box[..., 0] + offset) * (box[..., 3] - box[..., 1] + offset) for box in (first, second)]
    return intersection / (areas[0] + areas[1] - intersection if mode == "iou" else areas[0])


def ball(points, center, radius, samples):
    """The first hits, padded with the very first; None for an empty ball."""
    x, y, z = (center - points).unbind(1)
    hits = (x * x + y * y + z * z < torch.tensor(radius) ** 2).nonzero().flatten().tolist()
    return (hits + hits[:1] * samples)[:samples] if hits else None


def query_and_group(radius, samples, use_xyz, xyz, point_counts, centers, center_counts, features):
    table = xyz if features is None else torch.cat([xyz, features], dim=1)
    groups, indices = [], []
    for batch, batch_centers in zip(table.split(point_counts.tolist()), centers.split(center_counts.tolist())):
        for center in batch_centers:
            hits = ball(batch[:, :3], center, radius, samples)
            group = torch.zeros(samples, table.shape[1])
            if hits:
                group = torch.cat([batch[hits, :3] - center, batch[hits, 3:]], dim=1)
            groups.append(group.T if use_xyz else group.T[3:])
            indices.append(hits or [0] * samples)
    return torch.stack(groups), torch.tensor(indices, dtype=torch.int32)


def assert_near(actual, expected, tolerance=1e-3):
    """Each tensor within this share of its largest value. Of those that are not floats, as large a share may differ."""
    (ours, layout), (theirs, expected_layout) = tree_flatten(actual), tree_flatten(expected)
    assert layout == expected_layout
    for our, their in zip(ours, theirs):
        if their.is_floating_point():
            torch.testing.assert_close(our, their, rtol=0, atol=tolerance * their.abs().max().item())
        else:
            assert our.shape == their.shape and (our != their).sum() <= tolerance * their.numel()
