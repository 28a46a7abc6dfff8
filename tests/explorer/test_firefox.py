"""The page's main behaviour in Firefox. Playwright drives only its own build of that, so Selenium does."""

import shutil

import numpy as np
import pytest
from samples import sample, standardized

from sparseda import explorer, fast, io

CHARTS_ARE_DRAWN = "return Bokeh.documents.length > 0 && Bokeh.documents.every((each) => each.is_idle)"

IS_IN_FULL_VIEW = """
    const element = arguments[0];
    const { left, right, top, bottom } = element.getBoundingClientRect();
    const shows = (y) => element.contains(document.elementFromPoint((left + right) / 2, y));
    return shows(top + 2) && shows(bottom - 2);
"""


@pytest.fixture
def firefox(missing):
    """The Firefox on PATH, with a projector's 1280 × 720. The test fails if a script throws an error."""
    program = shutil.which("firefox-esr") or shutil.which("firefox") or missing("there is no firefox on PATH")
    geckodriver = shutil.which("geckodriver") or missing("there is no geckodriver on PATH")
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("-headless")
    options.enable_bidi = True
    errors = []
    # Given the driver's path, Selenium downloads nothing.
    with webdriver.Firefox(options, webdriver.FirefoxService(geckodriver)) as driver:
        driver.script.add_javascript_error_handler(errors.append)
        frame_width, frame_height = driver.execute_script(
            "return [outerWidth - innerWidth, outerHeight - innerHeight]"
        )
        driver.set_window_size(1280 + frame_width, 720 + frame_height)
        yield driver
    assert not errors


@pytest.mark.slow
def test_the_slider_moves_the_numbers_and_the_pictures_and_stays_in_view(firefox, tmp_path):
    from selenium.webdriver import Keys
    from selenium.webdriver.support.wait import WebDriverWait

    def find(selector):
        return firefox.find_element("css selector", selector)

    X, y = sample(p=2)
    file = tmp_path / "page.html"
    file.write_text(explorer.page(io.Dataset(X, y), "title", ["dsda", "fsda", "pam"]), encoding="utf-8")
    firefox.get(file.as_uri() + "#step=0")
    wait = WebDriverWait(firefox, timeout=30)
    wait.until(lambda _: firefox.execute_script(CHARTS_ARE_DRAWN))
    plane = find("[data-name=dsda] .geometry .chart")
    assert firefox.execute_script(IS_IN_FULL_VIEW, plane)
    assert find("[data-name=fsda] math").size["height"] > 0

    plane_before = plane.screenshot_as_png
    find("#step").send_keys(Keys.END)
    wait.until(lambda _: plane.screenshot_as_png != plane_before)
    assert "step=39" in firefox.current_url
    lam = float(find("[data-name=dsda] .lam").text)
    cells = firefox.find_elements("css selector", "#shared td:first-of-type")
    listed = [float(cell.text.replace("−", "-")) for cell in cells]
    np.testing.assert_allclose(
        sorted(listed), sorted(fast.dsda.solve(standardized(X), y, lam).coef), rtol=1e-3
    )

    paths = find("[data-name=dsda] .paths")
    firefox.execute_script("arguments[0].scrollIntoView({ block: 'end' })", paths)
    for element in (paths, find("#step"), find("#solutions h2"), find("[data-name=pam] .lam")):
        assert firefox.execute_script(IS_IN_FULL_VIEW, element)
