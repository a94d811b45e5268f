"""The real packages, registered. scripts/ports_environment.sh installs them."""

import socket

import pytest

import geomops

geomops.torch.register_mmcv()


@pytest.fixture(autouse=True)
def without_network(monkeypatch):
    """Configurations name pretrained weights, which nothing may fetch."""

    def refuse(*arguments, **_):
        pytest.fail(f"a test reached for the network: {arguments}")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
