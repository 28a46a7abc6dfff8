"""Self-contained pages: one HTML file that can ask the network for nothing.

A page is a folder of package data, whose `page.html` extends `base.html`. If it has scripts, they get
BokehJS, the page's data in `DATA`, and the helpers of `charts.js`.
"""

import hashlib
from base64 import b64encode
from collections.abc import Sequence
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined


def render(package: str, scripts: Sequence[str] = (), data: Any = None, **context: Any) -> str:
    """The page in `package`'s folder `page`, which runs `scripts` in order. `context` is for its template."""
    loader = ChoiceLoader([PackageLoader(package, "page"), PackageLoader(__name__, "page")])
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    sources = []
    if scripts:
        from bokeh.resources import Resources

        library = Resources(mode="inline", minified=True, log_level="warn", components=["bokeh", "bokeh-api"])
        ours = [loader.get_source(pages, name)[0] for name in ("charts.js", *scripts)]
        sources = ["\n".join(library.js_raw), "\n".join(['"use strict";', *ours])]
    return pages.get_template("page.html").render(
        data=data, scripts=sources, hashes=map(_hash, sources), **context
    )


def _hash(source: str) -> str:
    """How a Content-Security-Policy names the one script that it lets run."""
    return f"'sha256-{b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
