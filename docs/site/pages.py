"""What the site adds to the Markdown: the sidebar, the lessons' output, the docstrings and the explorer."""

import re
import shutil
from pathlib import Path

import docstrings
import executed
from sphinx.application import Sphinx

from sparseda import explorer, io, lessons
from sparseda.core.formulations import FORMULATIONS

API = "api"  # Sphinx reads only files, so the API's pages stand in this folder of the checkout while it runs.
LESSONS = "sparseda/lessons/"
EXPLORED = {
    "two-classes": ("breast_cancer", ["dsda", "fsda", "sos", "lpd", "pam"]),
    "three-classes": ("wine", ["sos", "pam", "alp", "ahp"]),
}


def setup(app: Sphinx) -> None:
    app.connect("builder-inited", _write_api)
    app.connect("env-get-outdated", lambda app, env, *_: env.found_docs)  # any page may depend on the code
    app.connect("source-read", _complete)
    app.connect("build-finished", _finish)


def _write_api(app: Sphinx) -> None:
    folder = app.srcdir / API
    folder.mkdir(exist_ok=True)
    for title, text in docstrings.pages((app.srcdir / "docs" / "api.md").read_text(encoding="utf-8")).items():
        (folder / f"{title}.md").write_text(text, encoding="utf-8")


def _complete(app: Sphinx, name: str, source: list[str]) -> None:
    """Add a page's generated parts. Sphinx passes its text as the one item of `source`."""
    text = source[0]
    folder = Path(app.srcdir, name).parent
    if name.startswith(LESSONS):
        text = executed.pages(Path(name).name)[name.removeprefix(LESSONS)]
        if "solutions/" not in name:
            link = f"solutions/{Path(name).name}.md"
            text += f"\n\nWhen you have tried them, see [the solutions]({link}).\n" + _toctree([link])
    elif name == "docs/index":
        text += _sidebar(text, folder)
    elif name == "docs/side-by-side":
        text += _toctree([f"{each.upper()} </sparseda/pages/{each}>" for each in FORMULATIONS])
        text += _toctree(["/sparseda/pages/notation"])
    elif name == "docs/lessons":
        text += _toctree([f"/{LESSONS}{lesson}" for lesson in lessons.names()])
    elif name == "docs/api":
        titles = docstrings.pages(text)
        text = docstrings.with_links(text)
        text += _toctree([f"{title.removeprefix('sparseda.')} </{API}/{title}>" for title in titles])
    elif name == "docs/appendix/index":
        text += _toctree(re.findall(r"(?m)^- \[.*?\]\((.*?\.md)\)", text))
    text = re.sub(r"(?m)^<!-- site: (.*) -->$", r"\1", text)
    source[0] = _without_links_to_folders(text, folder)


def _without_links_to_folders(text: str, folder: Path) -> str:
    """The site has no page for a folder of source. A link to a file of source becomes a download."""

    def replacement(link: re.Match[str]) -> str:
        return link["label"] if (folder / link["target"]).is_dir() else link[0]

    return re.sub(r"\[(?P<label>[^\]\[]+)\]\((?P<target>[^)#:\s]+)\)", replacement, text)


def _sidebar(index: str, folder: Path) -> str:
    """A group for each list of links on the first page. The pages that it leaves out come last."""
    groups = {
        section.partition("\n")[0]: re.findall(r"(?m)^- \[(.*?)\]\((.*?\.md)\)", section)
        for section in index.split("\n## ")[1:]
    }
    listed = {"index.md", *(link for links in groups.values() for _, link in links)}
    rest = sorted(page.name for page in folder.glob("*.md") if page.name not in listed)
    trees = [
        _toctree([f"{label} <{link}>" for label, link in links], title) for title, links in groups.items()
    ]
    return "".join([*trees, _toctree(rest, "More")])


def _toctree(entries: list[str], caption: str = "") -> str:
    """The directive that puts these pages in the sidebar."""
    if not entries:
        return ""
    options = [":hidden:", f":caption: {caption}"] if caption else [":hidden:"]
    return "\n".join(["", "```{toctree}", *options, "", *entries, "```", ""])


def _finish(app: Sphinx, error: Exception | None) -> None:
    """Write the explorer's pages, and a first page that leads to the manual's."""
    shutil.rmtree(app.srcdir / API)
    if error:
        return
    (app.outdir / "explorer").mkdir(exist_ok=True)
    for page, (data, names) in EXPLORED.items():
        html = explorer.page(io.load(data), data, names, manual="../docs/explorer.html")
        (app.outdir / "explorer" / f"{page}.html").write_text(html, encoding="utf-8")
    forward = '<!doctype html><meta http-equiv="refresh" content="0; url=docs/index.html">'
    (app.outdir / "index.html").write_text(forward, encoding="utf-8")
