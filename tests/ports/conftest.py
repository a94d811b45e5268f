"""The real packages, registered, and kept off the network. scripts/ports_environment.sh installs them."""

import os
import re
import sys
import tempfile
from pathlib import Path

import pytest

import geomops

NETWORK_EVENTS = {"socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto", "urllib.Request"}
FETCHERS = re.compile(r"\b(curl|wget|pip3?|uv)\b")
attempts = []


def refuse_the_network(event, arguments):
    """Sees imports and other threads too, and remembers what a package catches."""
    if event in NETWORK_EVENTS or (event == "subprocess.Popen" and FETCHERS.search(str(arguments[1]))):
        attempts.append((event, arguments[:2]))
        raise PermissionError(f"these tests may not use the network: {attempts[-1]}")


@pytest.fixture(autouse=True)
def without_network():
    """Configurations name pretrained weights, and ultralytics has telemetry, updates and fonts to fetch."""
    yield
    assert not attempts


sys.addaudithook(refuse_the_network)

# ultralytics reads these on import. It fetches no font that its folder has.
settings = tempfile.TemporaryDirectory()
os.environ.update(YOLO_CONFIG_DIR=settings.name, YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false")
Path(settings.name, "Ultralytics").mkdir()
Path(settings.name, "Ultralytics/Arial.ttf").touch()

geomops.torch.register_mmcv()
