"""A PointNet++ set-abstraction layer that learns which side of a sphere is outside, from local patches alone.

Usage: python examples/torch_set_abstraction.py [cpu | npu]
"""

import sys

import torch
from geomops.torch import QueryAndGroup  # was: from pcdet.ops.pointnet2.pointnet2_stack.pointnet2_utils import ...
from torch import Tensor, nn


class SetAbstraction(nn.Module):
    def __init__(self, radius: float, samples: int, channels: int) -> None:
        super().__init__()
        self.radius = radius
        self.group = QueryAndGroup(radius, samples)
        self.mlp = nn.Sequential(nn.Conv1d(3, channels, 1), nn.ReLU(), nn.Conv1d(channels, channels, 1))

    def forward(self, points: Tensor, point_counts: Tensor, centers: Tensor, center_counts: Tensor) -> Tensor:
        offsets, _ = self.group(points, point_counts, centers, center_counts)
        features: Tensor = self.mlp(offsets / self.radius)
        return features.amax(dim=2)


def main(device: str = "cpu") -> None:
    # Two clouds of different sizes on the unit sphere, stacked. Every eighth point is a centre.
    torch.manual_seed(0)
    point_counts = torch.tensor([800, 1200], dtype=torch.int32, device=device)
    points = nn.functional.normalize(torch.randn(2000, 3, device=device))
    centers = normals = points[::8]

    layer, head = SetAbstraction(radius=0.6, samples=16, channels=32).to(device), nn.Linear(32, 3).to(device)
    optimizer = torch.optim.Adam([*layer.parameters(), *head.parameters()], lr=0.01)
    for step in range(61):
        loss = nn.functional.mse_loss(head(layer(points, point_counts, centers, point_counts // 8)), normals)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if step % 20 == 0:
            print(f"step {step:2}: loss {loss.item():.4f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
