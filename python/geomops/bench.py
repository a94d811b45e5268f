"""`geomops bench` as a function."""

from geomops._tools.bench.command import main

__all__ = ["main"]
