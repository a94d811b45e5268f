"""Runs the ```python blocks of the manual, each page as one script. A block fenced ```py is not run."""

import importlib.metadata
import re

import pytest

from support.builds import REPO
from support.common import output_of

HAS_TORCH = any(importlib.metadata.distributions(name="torch"))
NEEDS_TORCH = re.compile(r"(import |from |geomops\.)torch")
PAGES = {
    page.name: re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    for page in sorted([*REPO.glob("*.md"), *REPO.glob("docs/*.md")])
}


@pytest.mark.parametrize("page", [name for name, blocks in PAGES.items() if blocks])
def test_page(page, tmp_path):
    blocks = PAGES[page]
    if not HAS_TORCH:
        # Later blocks may build on the first that needs torch.
        blocks = blocks[: next((i for i, block in enumerate(blocks) if NEEDS_TORCH.search(block)), None)]
    if not blocks:
        pytest.skip("needs torch")
    script = "\n".join(blocks)
    printed = output_of("-c", script, cwd=tmp_path)
    # A comment of the form `# prints X` is a promise.
    for promised in re.findall(r"# prints (.*)", script):
        assert promised in printed.splitlines()
