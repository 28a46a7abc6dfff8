"""Sphinx's settings. Its source folder is the repository, so the pages' own relative links hold.

- `pages`: what the site adds to the Markdown, and the explorer's pages.
- `executed`: the lessons, with their output.
- `docstrings`: the API, from the code.
- `mathematics`: MathML and subscripts, made here so that a reader's browser needs no script for them.
"""

import sys
from pathlib import Path

import matplotlib

import sparseda

matplotlib.use("agg")
sys.path.insert(0, str(Path(__file__).parent))

project = "sparseda"
release = sparseda.__version__
extensions = ["myst_parser", "pages", "mathematics"]
root_doc = "docs/index"
include_patterns = ["*.md", "api/*.md", "docs/**.md", "sparseda/pages/*.md", "sparseda/lessons/**.md"]
exclude_patterns = [".*", "build", "tests"]
smartquotes = False  # it would turn a flag's two hyphens into a dash

myst_enable_extensions = ["deflist", "dollarmath"]
myst_fence_as_directive = ["math"]
myst_heading_anchors = 4

html_theme = "furo"
html_title = f"sparseda {release}"
html_math_renderer = "mathml"
html_static_path = ["static"]
html_css_files = ["site.css"]
html_copy_source = False
html_show_copyright = False
html_show_sphinx = False
html_show_search_summary = False  # a summary is fetched, which a page opened from a file may not do
toc_object_entries = False
