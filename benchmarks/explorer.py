"""The explorer's job in the benchmark, and the timing of its page in a browser.

The second is `python -m benchmarks.explorer [DATA]`. It needs Playwright and `chromium`.
"""

import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.jobs import Results
from benchmarks.shapes import load
from benchmarks.timing import Check, Timing

MOVE = """(step) => new Promise((done) => {
    const slider = document.getElementById("step");
    slider.value = step;
    slider.dispatchEvent(new Event("input"));
    setTimeout(() => requestAnimationFrame(() => setTimeout(done, 60)), 60);
})"""


def explore(shape: str, limit: float) -> Results:
    """The whole of `sparseda explore` on an .npz file, from its start to its exit."""
    problem = load(shape)
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "data.npz")
        np.savez(data, X=problem.X, y=problem.y)
        # The first run may compile the kernels.
        seconds = min(write(data, Path(folder, "page.html"))[0] for _ in range(2))
    yield Timing("sparseda explore", seconds)
    yield Check("The whole of sparseda explore", seconds, "s", 15, at_most=True)


def write(data, file):
    """The seconds of one whole command, on the clock and of processor time."""
    used, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    command = [sys.executable, "-m", "sparseda", "explore", data, "--out", file]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used


def redraws(page):
    """The milliseconds that the tab's main thread works at each step: scripts, layout and painting."""
    page.wait_for_function("() => Bokeh.documents.length && Bokeh.documents.every((d) => d.is_idle)")
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def worked():
        return {m["name"]: m["value"] for m in tools.send("Performance.getMetrics")["metrics"]}[
            "TaskDuration"
        ]

    for step in range(int(page.get_attribute("#step", "max")) + 1):
        start = worked()
        page.evaluate(MOVE, step)
        yield 1000 * (worked() - start)


def main(data="prostate"):
    from playwright.sync_api import sync_playwright  # The job above runs without it.

    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        file = Path(folder) / "page.html"
        clock, processor = min(write(data, file) for _ in range(2))  # the first may compile the kernels
        print(f"{file.stat().st_size / 1e6:.1f} MB in {clock:.1f} s ({processor:.1f} s of processor time)")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for view in ("", "#show=sos,pam,alp,ahp&match=size"):
            with browser.new_page(viewport={"width": 1280, "height": 1400}) as page:
                page.goto(file.as_uri() + view)
                times = list(redraws(page))
            print(f"redraw {view or 'as opened'}: median {median(times):.0f} ms, slowest {max(times):.0f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
