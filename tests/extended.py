"""A copy of the package with every edit of docs/extending.md."""

import re
import shutil
from pathlib import Path

ROOT = Path(__file__).parents[1]


def patched(text, diff):
    for hunk in diff.split("@@\n"):
        lines = hunk.splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] != dropped) for dropped in "+-")
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    return text


def copy_extended(folder):
    shutil.copytree(ROOT / "circuit_core", folder / "circuit_core")
    page = (ROOT / "docs" / "extending.md").read_text()
    for language, file, block in re.findall(r"^```(\w+) file=(\S+)\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        path = folder / file
        path.write_text(patched(path.read_text(), block) if language == "diff" else block)
