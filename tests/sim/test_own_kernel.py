"""Builds the manual's kernel as a user's project, outside the tree."""

import re

import pytest

from build_support import run


@pytest.mark.slow
def test_manual_kernel(repo, tmp_path):
    blocks = dict(re.findall(r"^```(\w+)\n(.*?)^```", (repo / "docs" / "simulator.md").read_text(), re.M | re.S))
    folder = tmp_path / "my kernel"
    folder.mkdir()

    def build_and_run(cmake, source, fails):
        (folder / "CMakeLists.txt").write_text(cmake)
        (folder / "double.asc").write_text(source)
        run("cmake", "-S", folder, "-B", folder / "build", f"-DGEOMOPS={repo}")
        run("cmake", "--build", folder / "build")
        return run(folder / "build" / "double", fails=fails).replace(f"{folder}/", "")

    assert build_and_run(blocks["cmake"], blocks["cpp"], fails=False) == "42\n"

    without_wait = blocks["cpp"].replace("WaitFlag<HardEvent::MTE2_V>(EVENT_ID0);", "")
    report = build_and_run(blocks["cmake"], without_wait, fails=True)
    assert report.strip() in (repo / "docs" / "simulator.md").read_text().replace("\n", " ")

    report = build_and_run(blocks["cmake"].replace(" AUTO_SYNC", ""), blocks["cpp"], fails=True)
    assert "no PipeBarrier<PIPE_V> after Muls at double.asc:19" in report
