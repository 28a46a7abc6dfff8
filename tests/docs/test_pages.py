"""Every python and sh block in the manual runs, and every relative link resolves.

A page runs top to bottom, in one folder and one namespace. A comment on the line before a block changes how:
docs/contributing.md lists them.
"""

import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path
from types import ModuleType
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import matplotlib.pyplot as plt
import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted(
    page.relative_to(ROOT).as_posix()
    for pattern in ("*.md", "docs/**/*.md", "sparseda/pages/*.md")
    for page in ROOT.glob(pattern)
)
MARKDOWN = MarkdownIt("commonmark").enable("table")

CHECKED_ELSEWHERE = {"run by .ci/run", "benchmark", "generated"}
NOT_PROGRAMS = {"text", "math", "json", "csv", "toml"}
NEEDS = {
    "named_sets": r"\b(prostate|srbct)\b(?!\.)",
    "rscript": r"\bRscript\b|\.R:|--peer (glmnet|pamr)|peers[.:](glmnet|pamr)",
}


class Block(NamedTuple):
    language: str
    code: str
    line: int
    marks: set[str]


def blocks(text):
    """The fenced blocks that are to be run here, each with the comments just before it."""
    found, marks = [], set()
    for token in MARKDOWN.parse(text):
        if token.type == "html_block":
            marks |= {mark.split(":")[0] for mark in re.findall(r"<!-- *(.*?) *-->", token.content)}
            continue
        if token.type == "fence" and token.info not in NOT_PROGRAMS and not marks & CHECKED_ELSEWHERE:
            found.append(Block(token.info, token.content, token.map[0] + 1, marks))
        marks = set()
    return found


def blocks_of(page):
    return blocks((ROOT / page).read_text(encoding="utf-8"))


@pytest.fixture
def run(tmp_path, monkeypatch):
    """run(name, blocks) acts as a reader would, in an empty folder."""
    module = ModuleType("page")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)

    def run_blocks(name, chosen):
        for block in chosen:
            if block.language == "python":
                exec(compile("\n" * block.line + block.code, ROOT / name, "exec"), vars(module))
                continue
            assert block.language == "sh", f"{name}:{block.line}: mark this block as python, sh or text"
            expected = next((int(mark[5:]) for mark in block.marks if mark.startswith("exit ")), 0)
            shell = ["bash", "-e", "-o", "pipefail", "-c", block.code]
            done = subprocess.run(shell, stdin=subprocess.DEVNULL, timeout=1800)
            assert done.returncode == expected, f"{name}:{block.line}: exit {done.returncode}\n{block.code}"

    yield run_blocks
    plt.close("all")
    for name, loaded in list(sys.modules.items()):  # two pages may each write a my_solver.py
        if str(getattr(loaded, "__dict__", {}).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


def in_its_tier(page):
    """A page with commands is slow, since each of them starts Python anew."""
    has_commands = any(block.language == "sh" for block in blocks_of(page))
    return pytest.param(page, marks=pytest.mark.slow if has_commands else ())


@pytest.mark.parametrize("page", [in_its_tier(page) for page in PAGES if blocks_of(page)])
def test_quick_blocks_run(page, run):
    quick = [block for block in blocks_of(page) if "slow" not in block.marks]
    for block in quick:
        outside = re.search("|".join(NEEDS.values()), block.code)
        assert not outside, f"{page}:{block.line} needs {outside[0]}, so mark it as slow"
    run(page, quick)


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if any("slow" in b.marks for b in blocks_of(page))])
def test_slow_blocks_run(page, run, request, monkeypatch):
    chosen = blocks_of(page)
    while "slow" not in chosen[-1].marks:
        chosen.pop()
    code = "".join(block.code for block in chosen)
    if re.search(NEEDS["named_sets"], code):
        request.getfixturevalue("named_sets")
    if re.search(NEEDS["rscript"], code):
        monkeypatch.setenv(
            "PATH", f"{os.environ['PATH']}{os.pathsep}{Path(request.getfixturevalue('rscript')).parent}"
        )
    run(page, chosen)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("```python\nx = 1\n```\n\n- item\n\n  ```python\n  1 / (x - 1)\n  ```", ZeroDivisionError),
        ("```sh\nfalse | cat\ntrue\n```", AssertionError),
        ("<!-- exit 1 -->\n```sh\ntrue\n```", AssertionError),
        ("<!-- benchmark -->\n```sh\ntrue\n```\n```sh\nfalse\n```", AssertionError),
        ("```bash\ntrue\n```", AssertionError),
    ],
)
def test_a_broken_page_fails(text, error, run):
    with pytest.raises(error):
        run("broken.md", blocks(text))


def anchors(page):
    """The names that GitHub gives to a page's headings."""
    tokens = MARKDOWN.parse(page.read_text(encoding="utf-8"))
    titles = [tokens[i + 1].content for i, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES)
def test_relative_links_resolve(page):
    tokens = MARKDOWN.parse((ROOT / page).read_text(encoding="utf-8"))
    inline = [child for token in tokens for child in [token, *(token.children or [])]]
    links = [link for token in inline if (link := token.attrs.get("href") or token.attrs.get("src"))]
    html = "".join(token.content for token in inline if token.type.startswith("html"))
    html = re.sub(r"<!-- site: .*-->", "", html)  # test_site.py follows those
    for link in map(urlsplit, links + re.findall(r'(?:href|src)="([^"]+)"', html)):
        if not link.scheme:
            target = (ROOT / page).parent / unquote(link.path) if link.path else ROOT / page
            assert target.exists(), f"{page} links to {link.path}, which is missing"
            if link.fragment and target.suffix == ".md":
                assert unquote(link.fragment) in anchors(target), f"{page} links to {link.geturl()}"
