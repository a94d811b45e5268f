"""The real packages, registered, and kept off the network. scripts/ports_environment.sh installs them."""

import os
import tempfile
from pathlib import Path

import pytest

import geomops
from ports.offline.sitecustomize import attempts


@pytest.fixture(autouse=True)
def without_network():
    yield
    assert not attempts


# ultralytics reads these on import. It fetches no font that its folder has.
settings = tempfile.TemporaryDirectory()
os.environ.update(YOLO_CONFIG_DIR=settings.name, YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false")
Path(settings.name, "Ultralytics").mkdir()
Path(settings.name, "Ultralytics/Arial.ttf").touch()

geomops.torch.register_mmcv()
