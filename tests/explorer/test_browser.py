"""The page in Chromium. The `page` fixture fails a test on any console error or network request."""

import numpy as np
import pytest
from samples import sample, standardized

from sparseda import FORMULATIONS, explorer, fast, io
from sparseda.validation import theorems

MARKUP = ["</script><b>bold</b>", "<!-- <script>", "$$x^2$$", "a & b 'c' \"d\"", "{{ 1 + 1 }}", "x" * 90]

# The most that rounding to four digits changes a number by, and a little for the solver's own error.
HALF_OF_FOURTH_DIGIT = 5.1e-4

PROJECTOR = {"width": 1280, "height": 720}
PHONE = {"width": 390, "height": 844}


def visit(page, folder, X, y, *methods, address="", title="title", **settings):
    names = np.array([*MARKUP, *(f"gene{j}" for j in range(X.shape[1]))][: X.shape[1]])
    file = folder / "page.html"
    file.write_text(explorer.page(io.Dataset(X, y, names), title, methods, **settings), encoding="utf-8")
    page.goto(file.as_uri() + address)
    return names


def number(text):
    return float(text.replace("−", "-"))


def shown(page):
    return [name.lower() for name in page.locator("#solutions h2:visible").all_inner_texts()]


def read(page, name, what):
    return number(page.inner_text(f"#solutions [data-name={name}] .{what}"))


def table(page, key):
    rows = page.locator(f"#{key} tbody tr").evaluate_all(
        "(rows) => rows.map((r) => [...r.cells].map((c) => c.textContent))"
    )
    return {name: [0 if cell == "–" else number(cell) for cell in cells] for name, *cells in rows}


def picture(page, name, kind):
    return page.locator(f"#solutions [data-name={name}] .{kind} .chart").screenshot()


def assert_screen_is_fasts(page, X, y, names):
    """Solves at each λ on the screen, which must give every digit of the tables, and gives the solutions."""
    solutions, shared, unshared = [], table(page, "shared"), table(page, "unshared")
    for i, name in enumerate(shown(page)):
        row = FORMULATIONS[name]
        solution = row.witness("fast").solve(
            standardized(X) if row.family == "direction" else X, y, read(page, name, "lam")
        )
        coef = np.atleast_2d(solution.coef)
        values = coef[-1] if len(set(y)) == 2 else np.linalg.norm(coef, axis=0)
        listed = [{**shared, **unshared}.get(feature, [0] * 4)[i] for feature in names]
        np.testing.assert_allclose(listed, values, rtol=HALF_OF_FOURTH_DIGIT)
        assert read(page, name, "size") == len(solution.support)
        stated = row.stated_objective(solution.objective)
        assert read(page, name, "objective") == pytest.approx(stated, rel=HALF_OF_FOURTH_DIGIT / 10)
        assert read(page, name, "gap") <= 1e-8
        solutions.append(solution)
    assert set(shared) == set.intersection(*(set(names[s.support]) for s in solutions))
    return solutions


@pytest.mark.slow
def test_two_classes_by_keyboard_and_by_address(page, tmp_path):
    X, y = sample(p=12)
    names = visit(page, tmp_path, X, y)
    assert shown(page) == ["dsda", "fsda", "sos"]
    assert page.locator("[data-name=fsda] math").first.is_visible()
    assert "[delta @ beta == 1]" in page.inner_text("#code [data-name=fsda]")
    before = read(page, "dsda", "lam")
    page.press("#step", "ArrowRight")
    assert read(page, "dsda", "lam") < before
    dsda, fsda, _ = assert_screen_is_fasts(page, X, y, names)
    assert fsda.lam == pytest.approx(
        theorems.dsda_to_fsda(standardized(X), y, dsda.lam, dsda.coef).lam, rel=2e-3
    )
    assert not table(page, "unshared")

    page.press("#unit", "Space")
    assert all(len(set(values)) == 1 for values in table(page, "shared").values())
    page.press("#unit", "Space")
    page.press("[value=pam]", "Space")
    assert page.is_disabled("[value=lpd]")
    page.press("[value=fsda]", "Space")
    page.select_option("#match", "size")
    page.fill("#step", "13")
    assert shown(page) == ["dsda", "sos", "pam"]
    assert [len(s.support) for s in assert_screen_is_fasts(page, X, y, names)] == [5, 5, 5]

    view = page.inner_text("main")
    assert "#show=dsda,sos,pam&match=size&step=13" in page.url
    page.reload()
    assert page.inner_text("main") == view
    page.goto(page.url.split("#")[0] + "#show=lasso,pam&match=x&step=999&feature=-1")
    page.wait_for_function("() => document.getElementById('step').value === '39'")
    assert shown(page) == ["dsda", "fsda", "sos"]


@pytest.mark.slow
def test_four_classes_on_a_phone_with_names_that_look_like_markup(page, tmp_path):
    X, y = sample((8, 10, 12, 14), p=8)
    page.set_viewport_size({"width": 390, "height": 800})
    names = visit(page, tmp_path, X, np.array(MARKUP)[y], title=MARKUP[0])
    y = np.array(MARKUP)[y]
    page.check("[value=msda]")
    for step in ("12", "39"):
        page.fill("#step", step)
        assert_screen_is_fasts(page, X, y, names)
    assert shown(page) == ["sos", "pam", "alp", "msda"]
    assert page.inner_text("h1") == MARKUP[0]
    assert all(label in page.inner_text("#classes") for label in y)
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    page.select_option("#feature", label=MARKUP[2])
    bars = page.evaluate(
        """() => Bokeh.documents.flatMap((d) => [...d.all_models])
            .filter((m) => m.data?.top).map((m) => [...m.data.top])"""
    )
    for lam in (0, read(page, "pam", "lam")):
        assert any(np.allclose(tops, fast.pam.solve(X, y, lam).coef[:, 2], atol=5e-3) for tops in bars)


@pytest.mark.parametrize(
    ("counts", "methods", "kinds"),
    [
        ((14, 26), ("fsda", "lpd"), ("geometry", "paths")),
        ((9, 10, 11), ("sos", "msda"), ("circle", "samples")),
    ],
)
@pytest.mark.slow
def test_the_slider_redraws_the_pictures(page, tmp_path, counts, methods, kinds):
    visit(page, tmp_path, *sample(counts, p=2), *methods, address="#step=3")
    page.wait_for_function("() => Bokeh.documents.length && Bokeh.documents.every((d) => d.is_idle)")
    before = [picture(page, methods[0], kind) for kind in kinds]
    assert picture(page, methods[0], kinds[0]) == before[0]
    page.fill("#step", "35")
    assert all(picture(page, methods[0], kind) != old for kind, old in zip(kinds, before, strict=True))


def test_a_formulation_with_no_solution_says_so(page, tmp_path):
    visit(page, tmp_path, np.tile(np.eye(2), (4, 1)), np.arange(8) // 4, "fsda", "pam")
    assert page.inner_text("#solutions [data-name=fsda] .reason").startswith(
        "FSDA has no path on these data: "
    )
    assert page.inner_text("#solutions [data-name=fsda] .verdict") == ""


@pytest.mark.slow
@pytest.mark.parametrize("counts", [(9, 10, 11), (6, 7, 8, 9, 10)])
def test_every_formulation_for_several_classes_has_a_column_by_default(page, tmp_path, counts):
    X, y = sample(counts, p=4)
    names = visit(page, tmp_path, X, y, address="#show=sos,mgsda,plda,msda&step=39")
    assert sorted(shown(page)) == ["mgsda", "msda", "plda", "sos"]
    assert_screen_is_fasts(page, X, y, names)
    assert page.locator("#solutions [data-name=sos] .circle .chart").is_visible() == (len(counts) == 3)
    assert not page.locator("#solutions [data-name=mgsda] .circle .chart").is_visible()


def wait_for_charts(page):
    page.wait_for_function("() => Bokeh.documents.length && Bokeh.documents.every((d) => d.is_idle)")


def drawn(page, name, kind, expression):
    """The value of a JavaScript expression in `plot`, one column's Bokeh figure of this kind."""
    wait_for_charts(page)
    return page.locator(f"#solutions [data-name={name}] .{kind} .chart").evaluate(
        f"""(host) => {{
            const plot = Bokeh.index.roots.find((view) => host.contains(view.el)).model;
            return {expression};
        }}"""
    )


def layers(page, name, kind, field):
    """That field's values, in each layer of a picture that has it."""
    sources = "plot.renderers.map((renderer) => renderer.data_source.data)"
    return drawn(page, name, kind, f"{sources}.filter((data) => data.{field}).map((data) => data.{field})")


def is_in_full_view(locator):
    """Whether the top and the bottom of each element are in the window, with nothing over them."""
    assert locator.count()
    return locator.evaluate_all(
        """(elements) => elements.every((element) => {
            const { left, right, top, bottom } = element.getBoundingClientRect();
            const shows = (y) => element.contains(document.elementFromPoint((left + right) / 2, y));
            return shows(top + 2) && shows(bottom - 2);
        })"""
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("counts", "p", "show", "first"),
    [
        ((14, 26), 2, "dsda,fsda,lpd", "geometry"),
        ((14, 26), 2, "dsda,sos,ahp,lpd", "geometry"),
        ((9, 10, 11), 4, "sos,pam,alp,ahp", "paths"),
        ((6, 7, 8, 9, 10), 4, "ahp,msda", "paths"),
    ],
)
def test_a_projector_shows_each_picture_with_the_slider_the_names_and_lam(
    page, tmp_path, counts, p, show, first
):
    page.set_viewport_size(PROJECTOR)
    visit(page, tmp_path, *sample(counts, p=p), address=f"#show={show}&step=3")
    wait_for_charts(page)
    always_seen = page.locator("#step, #solutions :is(h2, .lam, .size):visible")
    assert is_in_full_view(page.locator(f"#solutions .{first}:visible"))
    assert is_in_full_view(always_seen)
    for figure in page.locator("#solutions figure:visible").all():
        figure.evaluate("(element) => element.scrollIntoView({ block: 'end' })")
        assert is_in_full_view(figure)
        assert is_in_full_view(always_seen)


@pytest.mark.slow
def test_the_plane_is_square_and_names_its_axes_or_says_that_there_is_none(page, tmp_path):
    names = visit(page, tmp_path, *sample(p=2), "dsda", "fair", "tlda", "dalass")
    assert page.inner_text("[data-name=dsda] .x-name") == names[0]
    assert page.inner_text("[data-name=dsda] .y-name") == names[1]
    width, height = drawn(page, "dsda", "geometry", "[plot.inner_width, plot.inner_height]")
    assert width == pytest.approx(height, abs=2)
    for name in ("fair", "tlda", "dalass"):
        assert not page.is_visible(f"[data-name={name}] .geometry")
        assert f"No plane is drawn for {name.upper()}" in page.inner_text(f"[data-name={name}] .no-plane")
    assert page.inner_text("[data-name=dalass] dt >> nth=0") == "maximum"
    assert read(page, "dalass", "objective") > 0


def test_an_empty_column_says_why_and_stays_out_of_the_tables(page, tmp_path):
    """AHP's weakest features need a far smaller λ than the search tries."""
    X, y = sample(p=12)
    visit(page, tmp_path, X, y, "pam", "alp", "ahp", address="#step=999")
    reason = page.locator("[data-name=ahp] .reason")
    assert reason.inner_text() == "This step asks for 12 features, but the search for λ got AHP only to 9."
    assert is_in_full_view(reason)
    assert page.locator("#shared thead th").all_inner_texts() == ["feature", "PAM", "ALP"]
    assert len(table(page, "shared")) == 12
    assert not table(page, "unshared")
    assert page.inner_text("#left-out") == "The tables leave out AHP, which is empty at this step."

    page.fill("#step", "26")  # Each size has three steps, and this is the last with 9 features.
    assert read(page, "ahp", "size") == 9
    assert not reason.is_visible()
    assert page.locator("#shared thead th").all_inner_texts() == ["feature", "PAM", "ALP", "AHP"]
    assert page.inner_text("#left-out") == ""


def least_space_between_texts(locator):
    """The least distance, in pixels, from the text of one of these elements to the text of another."""
    return locator.evaluate_all(
        """(elements) => {
            const boxes = elements.map((element) => {
                const range = new Range();
                range.selectNodeContents(element);
                return range.getBoundingClientRect();
            });
            const space = (a, b) => {
                const across = Math.max(a.left - b.right, b.left - a.right);
                const middle = (a.top + a.bottom) / 2;
                return b.top < middle && middle < b.bottom ? across : Infinity;
            };
            return Math.min(...boxes.flatMap((a, i) => boxes.slice(0, i).map((b) => space(a, b))));
        }"""
    )


@pytest.mark.slow
def test_long_numbers_never_run_together(page, tmp_path):
    X, y = sample(p=12)
    methods = ("dsda", "fsda", "msda", "dalass")
    visit(page, tmp_path, 1000 * X, y, *methods, address="#step=30", standardize=False)
    for window in (PROJECTOR, {"width": 1024, "height": 768}, PHONE):
        page.set_viewport_size(window)
        assert least_space_between_texts(page.locator(".heading > :visible, .readout dd:visible")) >= 6
        assert least_space_between_texts(page.locator("#shared tbody :is(th, td)")) >= 6
        assert page.eval_on_selector("#shared .scroll", "(box) => box.scrollWidth === box.clientWidth")
        assert page.evaluate("document.documentElement.scrollWidth") == window["width"]


@pytest.mark.slow
def test_scaling_to_length_one_reaches_the_plane_and_the_bars(page, tmp_path):
    X, y = sample(p=2)
    names = visit(page, tmp_path, X, y, "dsda", "pam", address="#step=30&feature=1")
    contours_before = layers(page, "dsda", "geometry", "xs")[2]
    page.check("#unit")
    listed = np.array([table(page, "shared")[name] for name in names])
    np.testing.assert_allclose(np.linalg.norm(listed, axis=0), 1, atol=1e-3)

    solution = [layers(page, "dsda", "geometry", axis)[-1][0] for axis in "xy"]
    np.testing.assert_allclose(solution, listed[:, 0], rtol=2e-3)
    length = np.linalg.norm(fast.dsda.solve(standardized(X), y, read(page, "dsda", "lam")).coef)
    np.testing.assert_allclose(
        layers(page, "dsda", "geometry", "xs")[2], np.divide(contours_before, length), rtol=1e-6
    )

    shrunk, unshrunk = layers(page, "pam", "contrasts", "top")
    assert shrunk[1] == pytest.approx(listed[0, 1], rel=2e-3)
    at_zero = fast.pam.solve(X, y, 0).coef
    np.testing.assert_allclose(unshrunk, at_zero[:, 0] / np.linalg.norm(at_zero[1]), rtol=2e-3)


def test_with_three_classes_the_numbers_are_called_lengths(page, tmp_path):
    visit(page, tmp_path, *sample((9, 10, 11), p=3), "pam", "alp")
    assert "the length of a feature's coefficients" in page.inner_text("#key")
    assert "length" in page.inner_text("[data-name=pam] .paths figcaption")


@pytest.mark.slow
def test_no_tick_repeats_where_lam_hardly_moves(page, tmp_path):
    visit(page, tmp_path, *sample(p=2), "dsda", "dalass", "plda", "pam")
    for match in ("theorems", "size"):
        page.select_option("#match", match)
        for name in shown(page):
            labels = drawn(page, name, "paths", "[...plot.below[0].major_label_overrides.values()]")
            assert labels
            assert (np.diff([number(label) for label in labels]) < 0).all()


@pytest.mark.slow
def test_a_locked_box_says_why(page, tmp_path):
    visit(page, tmp_path, *sample(p=3), "dsda", "fsda", "pam", "alp", "fair")
    assert page.is_disabled("[value=fair]")
    assert page.inner_text("#limit").strip() == "Only four columns fit. Untick one to add another."
    page.uncheck("[value=dsda]")
    assert page.inner_text("#limit").strip() == ""
    page.uncheck("[value=fsda]")
    assert page.is_disabled("[value=pam]")
    assert page.inner_text("#limit").strip() == "A comparison needs at least two columns."


def test_the_page_links_to_the_manual_if_it_is_told_where_that_is(page, tmp_path):
    (tmp_path / "manual.html").write_text("<h1>The explorer</h1>")
    visit(page, tmp_path, *sample(p=3), "pam", "alp", manual="manual.html")
    page.get_by_role("link", name="The manual").click()
    assert page.inner_text("h1") == "The explorer"
