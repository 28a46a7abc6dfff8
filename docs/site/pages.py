"""What the site adds to the Markdown: the sidebar, the lessons' output, the docstrings and the explorer."""

import re
from pathlib import Path

import docstrings
import executed
from sphinx.application import Sphinx

from sparseda import explorer, io, lessons
from sparseda.core.formulations import FORMULATIONS

LESSONS = "sparseda/lessons/"
EXPLORED = {
    "two-classes": ("breast_cancer", ["dsda", "fsda", "sos", "lpd", "pam"]),
    "three-classes": ("wine", ["sos", "pam", "alp", "ahp"]),
}


def setup(app: Sphinx) -> None:
    app.connect("env-get-outdated", lambda app, env, *_: env.found_docs)  # any page may depend on the code
    app.connect("source-read", _complete)
    app.connect("build-finished", _finish)


def _complete(app: Sphinx, name: str, source: list[str]) -> None:
    text, folder = source[0], Path(app.srcdir, name).parent
    if name.startswith(LESSONS):
        text = executed.pages(Path(name).name)[name.removeprefix(LESSONS)]
        if "solutions/" not in name:
            link = f"solutions/{Path(name).name}.md"
            text += f"\n\nWhen you have tried them, see [the solutions]({link}).\n" + _toctree([link])
    elif name == "docs/index":
        text += _sidebar(text, folder)
    elif name == "docs/side-by-side":
        text += _toctree([f"{row.upper()} </sparseda/pages/{row}>" for row in FORMULATIONS])
        text += _toctree(["/sparseda/pages/notation"])
    elif name == "docs/lessons":
        text += _toctree([f"/{LESSONS}{lesson}" for lesson in lessons.names()])
    elif name == "docs/api":
        text += docstrings.section(text)
    text = re.sub(r"(?m)^<!-- site: (.*) -->$", r"\1", text)
    # The site has no page for a folder of source. A file of source becomes a download.
    source[0] = re.sub(
        r"\[([^\]\[]+)\]\(([^)#:\s]+)\)", lambda m: m[1] if (folder / m[2]).is_dir() else m[0], text
    )


def _sidebar(index: str, folder: Path) -> str:
    """A group for each list of links on the first page. The pages that it leaves out come last."""
    groups = {
        section.partition("\n")[0]: re.findall(r"(?m)^- \[(.*?)\]\((.*?\.md)\)", section)
        for section in index.split("\n## ")[1:]
    }
    listed = {"index.md", *(link for links in groups.values() for _, link in links)}
    rest = sorted(page.name for page in folder.glob("*.md") if page.name not in listed)
    trees = [_toctree([f"{a} <{b}>" for a, b in links], title) for title, links in groups.items()]
    return "".join([*trees, _toctree(rest, "More")])


def _toctree(entries: list[str], caption: str = "") -> str:
    options = ":hidden:\n" + f":caption: {caption}\n" * bool(caption)
    return "\n```{toctree}\n" + options + "\n" + "\n".join(entries) + "\n```\n" if entries else ""


def _finish(app: Sphinx, error: Exception | None) -> None:
    if error:
        return
    (app.outdir / "explorer").mkdir(exist_ok=True)
    for page, (data, names) in EXPLORED.items():
        html = explorer.page(io.load(data), data, names)
        (app.outdir / "explorer" / f"{page}.html").write_text(html, encoding="utf-8")
    forward = '<!doctype html><meta http-equiv="refresh" content="0; url=docs/index.html">'
    (app.outdir / "index.html").write_text(forward, encoding="utf-8")
