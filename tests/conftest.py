"""Hypothesis profiles, and the outside resources that some tests need."""

import os
import pkgutil
import shutil
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import sparseda

os.environ.setdefault("MPLBACKEND", "Agg")

# A case's time is that of a solver or a first compilation, so hypothesis is told not to judge it.
_untimed = {"deadline": None, "suppress_health_check": [HealthCheck.too_slow], "database": None}
settings.register_profile("quick", max_examples=25, derandomize=True, **_untimed)
settings.register_profile("explore", max_examples=500, derandomize=False, print_blob=True, **_untimed)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    # Hypothesis draws constants from whichever of our modules are loaded. So that seeded tests repeat, all
    # are loaded first, and property tests run before those that import modules of their own.
    for module in pkgutil.walk_packages(sparseda.__path__, "sparseda."):
        if not module.name.startswith(("sparseda.__main__", "sparseda.validation.p")):  # those are programs
            import_module(module.name)
    items.sort(key=lambda item: not hasattr(item.module, "given"))
    for item in items:
        if "missing" in item.fixturenames:
            item.add_marker("outside")


@pytest.fixture(scope="session")
def missing():
    """missing(reason) skips a test for want of a resource, or fails it if SPARSEDA_NO_SKIP is set."""
    return pytest.fail if os.environ.get("SPARSEDA_NO_SKIP") else pytest.skip


def _loader(variable, missing):
    folder = os.environ.get(variable) or missing(f"{variable} is not set; see docs/contributing.md")
    return lambda name: dict(np.load(Path(folder) / f"{name}.npz"))


@pytest.fixture(scope="session")
def real(missing):
    """real("prostate") is that data set's arrays, by name."""
    return _loader("SPARSEDA_TEST_DATA", missing)


@pytest.fixture(scope="session")
def golden(missing):
    """golden("pamr_srbct") is that stored output of a peer, by name."""
    return _loader("SPARSEDA_GOLDEN", missing)


@pytest.fixture(scope="session")
def named_sets(missing):
    """The folder from which "prostate" and "srbct" load with no download."""
    return Path(os.environ.get("SPARSEDA_DATA") or missing("SPARSEDA_DATA is not set"))


@pytest.fixture(scope="session")
def rscript(missing):
    """The path of an Rscript that has glmnet and pamr."""
    return shutil.which(os.environ.get("SPARSEDA_RSCRIPT", "")) or missing("SPARSEDA_RSCRIPT is not set")


@pytest.fixture(scope="module")  # Playwright holds the thread's event loop, which other modules need
def browser(missing):
    """The Chromium on PATH."""
    program = shutil.which("chromium") or missing("there is no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """An offline tab. The test fails if it logs an error or a warning, or asks for more than a file."""
    faults = []
    with browser.new_context(offline=True, viewport={"width": 1280, "height": 800}) as context:
        tab = context.new_page()
        tab.on("pageerror", lambda error: faults.append(error.stack))
        tab.on("console", lambda line: line.type in ("error", "warning") and faults.append(line.text))
        tab.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))
        yield tab
        tab.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    assert not faults
