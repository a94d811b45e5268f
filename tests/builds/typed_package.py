# mypy checks this file; nothing runs it. An ignored error must be there, or strict mode reports the comment.
from typing import Literal

from typing_extensions import assert_type

import geomops

assert_type(geomops.available_backends(), list[Literal["npu", "sim", "cpu", "numpy"]])
with geomops.sim.profile() as profile:
    assert_type(profile.launches[0].microseconds, float)

misspelt = geomops.ious  # type: ignore[attr-defined]
