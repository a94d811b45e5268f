from functools import partial

import geomops
from geomops._tools.cases.roi_align.scenes import feature_map, regions
from support.sampling import Sample


def on_a_pyramid(fine, coarse, rois, levels):
    return geomops.roi_align([fine, coarse], rois, 2, spatial_scale=(1, 0.5), levels=levels)


def calls(rng, n):
    """All regions are of image 0, since some suites scale every float."""
    features, rois, turned = feature_map(rng, 2, 9, 6, 11), regions(rng, n, 1, 6, 11), regions(rng, n, 1, 6, 11, True)
    pools = {
        "upright": partial(geomops.roi_align, features, rois, (3, 2)),
        "one_channel": partial(geomops.roi_align, features[:, :1].copy(), rois, 3, aligned=False),
        "turned": partial(geomops.roi_align, features, turned, 2, sampling_ratio=2),
    }
    return {name: Sample(call, constants=(1,)) for name, call in pools.items()}


def drop_ins(rng, n):
    from geomops.torch import roi_align

    fine, coarse, rois = feature_map(rng, 2, 9, 6, 11), feature_map(rng, 2, 9, 3, 4), regions(rng, n, 2, 6, 11)
    backward = feature_map(rng, n, 9, 3, 2), rois, None, [2, 6, 11], False, [1.0], 0, True, None
    return {
        "torchvision": Sample(partial(roi_align, fine, rois, 2, 0.5)),
        "pyramid": Sample(partial(on_a_pyramid, fine, coarse, rois, rng.integers(2, size=n)), constants=(2,)),
        "backward": Sample(partial(spread, *backward), constants=(1,)),
    }


def spread(*arguments):
    import torch

    return tuple(torch.ops.geomops.roi_align_backward(*arguments))


def threaded(rng):
    features, rois = feature_map(rng, 2, 70, 20, 30), regions(rng, 400, 2, 20, 30)
    return {"upright": Sample(partial(geomops.roi_align, features, rois, 7))}
