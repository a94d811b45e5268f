"""torch_npu's limits on cores."""

import geomops
import torch
from geomops._runtime import backends


def test_a_call_keeps_to_the_limit_of_its_stream(monkeypatch):
    library = backends.library("npu")
    monkeypatch.setattr(backends, "library", lambda name: library)  # so that the profile is of the library that runs
    boxes = torch.tensor([[0.0, 0, 1, 1]]).repeat(600, 1).npu()
    torch.npu.synchronize()

    def cores_used(stream):
        with geomops.sim.profile() as profile, torch.npu.stream(stream):
            assert geomops.iou(boxes, boxes).cpu().eq(1).all()
        return max(len(launch.core_microseconds) for launch in profile.launches)

    limited, free = torch.npu.Stream(), torch.npu.Stream()
    torch.npu.set_stream_limit(limited, vector_num=3)
    try:
        assert cores_used(limited) == 3
        assert cores_used(free) > 3
    finally:
        torch.npu.reset_stream_limit(limited)
    assert cores_used(limited) > 3
