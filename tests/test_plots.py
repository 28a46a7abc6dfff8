"""Each plot draws the model's own numbers, on the axes that it is given."""

import warnings

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from samples import sample

from sparseda import DSDA, PAM, SOS, InputError, assess, fast, plots
from sparseda.plots import fonts

X, Y = sample(p=20)
X3, Y3 = sample(counts=(10, 12, 14), p=20)


@pytest.fixture
def ax():
    return Figure().subplots()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def curves(ax, top):
    return np.transpose([line.get_ydata() for line in ax.lines if len(line.get_ydata()) > 2][-top:])


def test_a_path_in_any_order(ax):
    path = fast.dsda.path(X, Y, [5, 40, 20])
    assert plots.coefficient_paths(path, ax, top=2) is ax
    largest = np.argsort(-np.abs(path[0].coef))[:2]
    assert np.array_equal(curves(ax, 2), path.coefs(largest)[[1, 2, 0]])
    assert legend(ax) == [f"x{j}" for j in largest]


def test_a_standardising_model_has_paths_that_ignore_units():
    first, second = (
        plots.coefficient_paths(DSDA(cv=3).fit(data, Y), Figure().subplots(), top=3)
        for data in (X, X * np.geomspace(1, 1e6, 20))
    )
    np.testing.assert_allclose(curves(first, 3), curves(second, 3), atol=1e-9)


def test_cv_curve(ax):
    model = DSDA(cv=3).fit(X, Y)
    results = model.cv_results_
    curve, chosen = plots.cv_curve(model, ax).lines
    assert np.array_equal(curve.get_data(), (results["lam"], results["mean_score"]))
    assert chosen.get_xdata()[0] == model.lam_
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == max(
        results["mean_score"] + results["std_error"]
    )
    sizes, (above,) = dict(zip(results["lam"], results["n_features"], strict=True)), ax.child_axes
    assert [int(tick.get_text()) for tick in above.get_xticklabels()] == [
        sizes[x] for x in above.get_xticks()
    ]


def test_centroids(ax):
    model = PAM(lam=0.5).fit(X3, Y3)
    widths = [[bar.get_width() for bar in bars] for bars in plots.centroids(model, ax, top=4).containers]
    m = np.sqrt(1 / np.bincount(Y3) - 1 / len(Y3))
    np.testing.assert_allclose(widths, (m[:, None] * model.coef_)[:, model.ranking()[:4]], atol=1e-12)


def test_samples(ax):
    model = SOS(lam=5).fit(X3, Y3)
    for k, dots in enumerate(plots.samples(model, X3, Y3, ax).collections):
        np.testing.assert_allclose(dots.get_offsets(), model.transform(X3)[k == Y3])
    assert legend(ax) == ["0", "1", "2"]


@pytest.mark.parametrize("model", [PAM(cv=3), PAM(lams=[50, 60], cv=3), SOS(cv=3, n_lams=4)], ids=repr)
def test_names_stay_text_and_empty_models_draw(model):
    frame = pd.DataFrame(X3, columns=[f"_$\\bad{j}$" for j in range(20)])
    y = np.array(["$\\a$", "_b", "c"])[Y3]
    model.fit(frame, y)
    drawn = [plots.coefficient_paths(model), plots.cv_curve(model), plots.samples(model, frame, y)]
    for ax in [*drawn, plots.centroids(model)] if isinstance(model, PAM) else drawn:
        ax.figure.draw_without_rendering()
        assert "" not in (ax.get_xlabel(), ax.get_ylabel())
    if model.get_support().any():
        assert legend(drawn[0])[0] == frame.columns[model.ranking()[0]]
        assert legend(drawn[2]) == ["$\\a$", "_b", "c"]
    pyplot.close("all")


@pytest.mark.parametrize("repeats", [1, 3])
def test_with_five_classes_every_misclassified_sample_is_ringed(ax, repeats):
    X, y = sample((10,) * 5, 8)
    found = assess(PAM(lam=0.5, calibrate=False), X, y, cv=2, repeats=repeats)
    times = (found.proba.argmax(axis=2) != y).sum(axis=0)
    own = found.proba.mean(axis=0)[np.arange(50), y]
    assert (own[times == repeats] > 1 / 5).any()  # So a line at an even guess would mislead.
    heavy, *light = plots.probabilities(found, ax).lines
    np.testing.assert_allclose(heavy.get_xdata(), own[times > repeats / 2])
    assert sum(len(rings.get_xdata()) for rings in [heavy, *light]) == np.count_nonzero(times)
    assert legend(ax)[0].endswith(f"({np.count_nonzero(times > repeats / 2)})")


def drawn_classes(ax, names):
    """The names under a drawing of the centroids, which fails if a character is drawn as a box."""
    model = PAM(lam=0.5, calibrate=False).fit(X3, np.array(names)[Y3])
    with warnings.catch_warnings(action="error"):
        plots.centroids(model, ax, names=np.resize(names, 20), top=3).figure.draw_without_rendering()
    return [tick.get_text() for tick in ax.get_xticklabels()]


def test_long_names_that_differ_at_the_end_or_in_the_middle_stay_apart(ax):
    template = "invasive ductal carcinoma, {} receptor, histological grade {}"
    names = [template.format(*words) for words in (("with", 2), ("with", 3), ("without", 3))]
    assert drawn_classes(ax, names) == [
        "invasive ducta…gical grade 2",
        "invasive ducta…gical grade 3 (class 2)",
        "invasive ducta…gical grade 3 (class 3)",
    ]


def test_a_name_is_drawn_in_another_font_if_the_default_lacks_it(ax):
    # Of the fonts that come with matplotlib, only STIX has this one Japanese letter.
    assert drawn_classes(ax, ["a", "b", "の"]) == ["a", "b", "の"]


def test_a_name_that_no_font_has_is_numbered_and_not_drawn_as_boxes(ax, monkeypatch):
    monkeypatch.setattr(fonts, "_other_fonts", lambda lacking: fonts.Fonts((), lacking))
    assert drawn_classes(ax, ["a", "肺腺癌", "肺鳞癌"]) == ["a", "class 2", "class 3"]


def test_chinese_names_are_never_boxes_whichever_fonts_are_installed(ax):
    names = ["a", "肺腺癌", "肺鳞癌"]
    assert drawn_classes(ax, names) in (names, ["a", "class 2", "class 3"])


@pytest.mark.parametrize(
    ("plot", "message"),
    [
        (plots.coefficient_paths, "a path is needed"),
        (plots.cv_curve, "not tuned"),
        (plots.centroids, "no shrunken"),
    ],
)
def test_plots_that_do_not_apply(plot, message):
    with pytest.raises(InputError, match=message):
        plot(DSDA(lam=5).fit(X, Y))
