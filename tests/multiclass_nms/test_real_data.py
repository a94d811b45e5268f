"""NanoDet's output. tests/ports compares with ultralytics and mmdetection on the same."""

import pytest

from geomops._tools.cases.multiclass_nms import heads
from geomops._tools.cases.multiclass_nms.workloads import PREDICT, VALIDATE
from multiclass_nms.reference import check
from support.common import each


@pytest.mark.backends("numpy", "cpu", "sim", "npu")
@each("options", {"predict": PREDICT, "validate": VALIDATE})
def test_nanodet(backend, load_data, options):
    output = load_data("nms_nanodet_coco")
    check(*heads.views(heads.joined(output["boxes"], output["scores"])[1:]), **options)
