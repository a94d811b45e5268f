"""mmcv's functions of voxels after `register_mmcv`, against plain loops."""

import pytest
from mmcv.ops import DynamicScatter, RoIAwarePool3d, Voxelization, dynamic_scatter, voxelization

import torch
from geomops._tools.cases.points_in_boxes.scenes import scene
from points_in_boxes.reference import holds
from ports import plain
from ports.porting import Watch, unported, with_gradients
from support.torch_references import random_points

SIZE, RANGE = [0.16, 0.3, 2], [0, -0.9, -3, 0.8, 0.9, 1]
SCATTERED = torch.cat(
    [random_points(400) * torch.tensor([1, 2.4, 5]) - torch.tensor([0.1, 1.2, 3.5]), random_points(400)], 1
)
CLOUDS = {
    "scattered": SCATTERED,
    "on edges": (SCATTERED[:, :3] / torch.tensor(SIZE)).round() * torch.tensor(SIZE),
    "not finite": SCATTERED.where(SCATTERED < 0.5, torch.tensor([torch.nan, torch.inf, -1e30] * 2)),
    "all outside": SCATTERED + 10,
    "empty": SCATTERED[:0],
    "float64 view": SCATTERED.double()[::2],
}


@pytest.mark.parametrize(("max_points", "max_voxels"), [(100, 1000), (2, 1000), (3, 7), (0, 7), (3, 0), (-1, -1)])
@pytest.mark.parametrize("cloud", CLOUDS)
def test_voxelization(cloud, max_points, max_voxels):
    layer = Voxelization(SIZE, RANGE, max_points, max_voxels)
    with unported():
        expected = layer(CLOUDS[cloud])
    with Watch() as watch:
        result = layer(CLOUDS[cloud])
    torch.testing.assert_close(result, expected, rtol=0, atol=0, equal_nan=True)
    # The wrapper keeps two small tensors and the count on the host, and reads that count thrice.
    hard = max_points >= 0
    assert watch.waits == ["aten::lift_fresh"] * 2 + ["aten::_local_scalar_dense"] * 3 * hard
    assert [name for name, _ in watch.ours] == ["voxelize"] * hard


@pytest.mark.parametrize("side", [2.0**-8, 2.0**-9, 2.0**-17])
def test_cells_that_differ_in_any_bits_of_their_number_stay_apart(side):
    corners = torch.cartesian_prod(*[torch.tensor([0, side, 0.5, 1 - side])] * 3)
    voxels, cells, counts = voxelization(corners.repeat(3, 1), [side] * 3, [0, 0, 0, 1, 1, 1], 4, 100)
    torch.testing.assert_close((voxels[:, 2], cells), (corners, (corners / side).int().flip(1)), rtol=0, atol=0)
    assert counts.tolist() == [3] * 64


def test_a_chip_without_the_kernel_leaves_voxelising_to_the_host(monkeypatch):
    expected = voxelization(SCATTERED, SIZE, RANGE, 3, 7)
    monkeypatch.setenv("GEOMOPS_BACKEND", "sim")
    monkeypatch.setenv("GEOMOPS_SIM_SOC", "Ascend310P3")
    torch.testing.assert_close(voxelization(SCATTERED, SIZE, RANGE, 3, 7), expected)


def test_cells_come_in_the_order_of_their_first_points():
    points = torch.tensor([[2.5, 0, 0], [9, 0, 0], [0, 1, 0], [2, 0, 0], [2.1, 0, 0], [1, 0, 0]])
    voxels, cells, counts = voxelization(points, [1, 1, 1], [0, 0, 0, 3, 2, 1], 2, 2)
    assert (voxels[..., 0].tolist(), cells.tolist(), counts.tolist()) == (
        [[2.5, 2], [0, 0]],
        [[0, 0, 2], [0, 1, 0]],
        [2, 1],
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((SCATTERED[:, :2], SIZE, RANGE), "at least 3 columns"),
        ((SCATTERED, SIZE, RANGE[:4]), r"coors_range must have shape \(6\)"),
        ((SCATTERED, [0, 1, 1], RANGE), "must make a grid"),
        ((SCATTERED, SIZE, RANGE[::-1]), "must make a grid"),
        ((SCATTERED, [1e-7] * 3, RANGE), "must make a grid"),
    ],
)
def test_what_makes_no_grid_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        voxelization(*arguments)


def test_dynamic_scatter_keeps_the_first_voxel_when_every_point_is_in_range():
    points = torch.tensor([[0.2, 0.2, 0.2], [0.4, 0.6, 0.8], [2.5, 1.5, 0.5]])
    means, cells = DynamicScatter([1] * 3, [0, 0, 0, 3, 3, 3], True)(points, points.int().flip(1))
    torch.testing.assert_close(means, torch.tensor([[0.3, 0.4, 0.5], [2.5, 1.5, 0.5]]))
    assert cells.tolist() == [[0, 0, 0], [0, 1, 2]]


@pytest.mark.parametrize("count", [0, 60])
@pytest.mark.parametrize("dtype", [torch.int32, torch.int64])
@pytest.mark.parametrize(("columns", "how"), [(3, "sum"), (3, "max"), (4, "mean"), (4, "max")])
def test_dynamic_scatter(rng, columns, how, dtype, count):
    """Of equal maxima, the first gets the whole gradient."""
    cells = torch.from_numpy(rng.integers(-1, 2, (count, columns))).to(dtype)
    features = torch.from_numpy(rng.integers(3, size=(count, 2))).float().requires_grad_()
    found = sorted({tuple(cell) for cell in cells.tolist() if min(cell) >= 0})

    def loop(features):
        groups = (features[(cells == torch.tensor(cell)).all(1)] for cell in found)
        rows = [group.max(0).values if how == "max" else getattr(group, how)(0) for group in groups]
        return torch.stack(rows) if rows else features[:0] * 1

    def ours(features):
        layer = DynamicScatter(SIZE, RANGE, how == "mean")
        reduced, voxels = layer(features, cells) if columns == 4 else dynamic_scatter(features, cells, how)
        torch.testing.assert_close(voxels, torch.tensor(found, dtype=dtype).view(-1, columns))
        return reduced

    torch.testing.assert_close(with_gradients(ours, features), with_gradients(loop, features))


@pytest.mark.parametrize("mode", ["max", "avg"])
@pytest.mark.parametrize(("grid", "room"), [((4, 3, 2), 128), ((2, 1, 1), 4), ((1, 1, 1), 2)])
@pytest.mark.parametrize(("size", "count"), [(600, 9), (600, 0), (0, 9)])
def test_roiaware_pool3d(rng, size, count, grid, room, mode):
    points, boxes = scene(rng, 1, 600, 9)
    points, boxes = points[:, :size], boxes[:, :count]
    features = torch.from_numpy(rng.integers(-3, 2, (size, 2))).float().requires_grad_()
    standing = torch.from_numpy(boxes[0].copy())
    standing[:, 2] -= standing[:, 5] / 2
    expected = with_gradients(
        plain.pool_by_box, boxes[0], points[0], features, holds(points, boxes)[0], grid, room, mode
    )
    result = with_gradients(RoIAwarePool3d(grid, room, mode), standing, torch.from_numpy(points[0]), features)
    assert expected[0].any() == bool(size and count)
    torch.testing.assert_close(result, expected)
