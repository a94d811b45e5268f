"""Usage: rewrite_launches.py SOURCE OUTPUT [--auto-sync]

Writes each `kernel<<<blocks, 0, stream>>>` of an Ascend C file as plain C++. `geomops rewrite` runs this file too.
"""

import os
import re
import sys
from pathlib import Path

_LAUNCH = re.compile(rb"([A-Za-z_][\w:]*(?:<[^<>;\n]*>)?)(\s*)<<<([^;.][^;]*)>>>")
_CALL = (
    rb'::op_sim::Launcher("\1", {__NPU_ARCH__, ::op_sim::AutoSync::%s}, '
    rb"[](auto... values) { \1(::op_sim::OnDevice(values)...); },\2\3)"
)


def rewrite(source: Path, auto_sync: bool) -> bytes:
    """Line for line, so that reports name the source's own lines."""
    text = _LAUNCH.sub(_CALL % (b"kOn" if auto_sync else b"kOff"), source.read_bytes().removeprefix(b"\xef\xbb\xbf"))
    name = re.sub(rb'["\\\n]', lambda found: b"\\%03o" % found[0][0], os.fsencode(source))
    return b'#include "op_sim/launch.h"\n#line 1 "%s"\n%s' % (name, text)


if __name__ == "__main__":
    Path(sys.argv[2]).write_bytes(rewrite(Path(sys.argv[1]), "--auto-sync" in sys.argv[3:]))
