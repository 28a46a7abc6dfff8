"""The data in the page, against the solvers and against formulas written out here."""

import json
import re

import numpy as np
import pytest
from samples import sample, standardized

from sparseda import FORMULATIONS, InputError, SolverError, explorer, fast, io, reference
from sparseda.core import pages
from sparseda.explorer import circle, geometry, typeset
from sparseda.validation import certify
from sparseda.validation.theorems.track import Track

LINKED = ("fsda", "sos", "msda", "road")

# With this seed, a feature leaves DSDA's path as λ falls.
SEED_WITH_A_DROP = 0


def data_of(X, y, *names, **settings):
    html = explorer.page(io.Dataset(X, y), "title", names, **settings)
    return json.loads(re.search(r'id="data">(.*?)</script>', html)[1])


def path_of(data, name, match):
    column = data["columns"][name]
    return [None if place is None else column["solutions"][place] for place in column["steps"][match]]


@pytest.fixture(scope="module")
def wide():
    X, y = sample((9, 15), p=40)
    return X, y, data_of(X, y)


@pytest.mark.parametrize("name", FORMULATIONS)
def test_every_formulation_holds_the_solvers_numbers(wide, name):
    X, y, data = wide
    row, records = FORMULATIONS[name], data["columns"][name]["solutions"]
    assert records
    for record in records[::9]:
        solution = row.witness("fast").solve(
            standardized(X) if row.family == "direction" else X, y, record["lam"]
        )
        assert record["features"] == solution.support.tolist()
        assert record["values"] == pytest.approx(np.atleast_2d(solution.coef)[-1, solution.support], rel=1e-5)
        sign = -1 if name in ("dalass", "plda") else 1
        assert record["objective"] == pytest.approx(sign * solution.objective)
        assert record["gap"] <= 1e-8


@pytest.mark.parametrize("name", ["dsda", "fsda", "sos", "pam", "alp", "ahp"])
def test_matching_by_size_meets_each_size_as_lam_falls(wide, name):
    path = path_of(wide[2], name, "size")
    assert [len(step["features"]) for step in path] == np.arange(1, 13).repeat(3).tolist()
    assert (np.diff([step["lam"] for step in path]) <= 0).all()


@pytest.mark.parametrize("name", LINKED)
def test_the_theorems_put_them_on_one_path(wide, name):
    for ours, theirs in zip(*(path_of(wide[2], one, "theorems") for one in ("dsda", name)), strict=True):
        assert ours["features"] == theirs["features"]
        unit = [np.array(step["values"]) / step["length"] for step in (ours, theirs)]
        np.testing.assert_allclose(*unit, atol=1e-5)
        np.testing.assert_allclose(ours["samples"], theirs["samples"], atol=2e-3)


def test_the_samples_are_the_projections(wide):
    X, y, data = wide
    step = path_of(data, "dsda", "size")[20]
    assert data["labels"] == y.tolist()
    assert (
        np.corrcoef(step["samples"][0], standardized(X)[:, step["features"]] @ step["values"])[0, 1] > 0.99999
    )


def test_the_theorems_need_two_classes_and_two_linked_formulations():
    assert data_of(*sample(p=3), "sos", "fsda")["matchings"] == ["theorems", "size"]
    assert data_of(*sample(p=3), "dsda", "pam")["matchings"] == ["size"]
    assert data_of(*sample((8, 9, 10, 11), p=3), "sos", "msda")["matchings"] == ["size"]


def test_a_size_that_is_jumped_over_takes_the_nearest_that_selects_something():
    X, y = sample(p=3)
    track = Track(FORMULATIONS["pam"], np.hstack([X, X]), y)
    assert [len(track.solutions([lam])[0].support) for lam in track.of_sizes(range(1, 7))] == [
        2,
        2,
        2,
        4,
        4,
        6,
    ]


def test_no_step_shows_an_answer_that_is_unreached_or_uncertified(monkeypatch):
    X, y = sample(p=6)
    top = fast.dsda.lambda_max(X, y)
    advance = fast.dsda.PathFollower.advance

    def faulty(follower, lams):
        if min(lams) < top / 4:
            raise SolverError("too hard")
        found = advance(follower, np.where(lams > top / 2, lams, 1.01 * lams))
        found.lams = np.array(lams)
        return found

    monkeypatch.setattr(fast.dsda.PathFollower, "advance", faulty)
    data = data_of(X, y, "dsda", "pam", standardize=False)
    steps = path_of(data, "dsda", "size")
    assert steps[-1] is None
    assert min(step["lam"] for step in steps if step) > top / 2
    reasons = data["columns"]["dsda"]["reasons"]["size"]
    assert any("did not pass its certificate" in reason for reason in reasons)
    assert "This step asks for 6 features" in reasons[-1]


@pytest.mark.parametrize(
    "X",
    [
        np.array([[0.0, 1], [1, 0], [0, 1], [1, 0], [0, 0], [1, 1], [1, 1], [0, 0]]),  # equal means
        np.arange(8.0)[:, None],
        np.column_stack([np.arange(8.0), np.ones(8)]),
        np.column_stack([np.arange(8.0), np.arange(8.0)]),
        np.column_stack([np.arange(8) // 4, np.arange(8.0) % 3]),  # a perfect separator
    ],
)
@pytest.mark.slow
def test_degenerate_data_still_give_a_page(X):
    data = data_of(X, np.arange(8) // 4)
    assert data["order"] == list(FORMULATIONS)
    assert all(
        len({len(c["steps"][key]) for c in data["columns"].values()}) == 1 for key in data["matchings"]
    )


def test_names_that_repeat_are_told_apart():
    html = explorer.page(io.Dataset(*sample(p=3), np.array(["a", "b", "a"])), "title", ["pam", "alp"])
    assert '"names":{"0":"a (1)","1":"b","2":"a (3)"}' in html


def test_input_past_the_limits_is_refused():
    with pytest.raises(InputError, match="up to 10 classes"):
        data_of(*sample((3,) * 11, p=2))
    with pytest.raises(InputError, match="20,000,000 values"):
        data_of(np.broadcast_to(0.0, (4, 5_000_001)), [0, 0, 1, 1])


def plane(name):
    X, y = sample(p=2)
    track = Track(FORMULATIONS[name], X, y)
    solutions = track.solutions(track.of_sizes([1, 2]))
    W = X - np.array([X[y == k].mean(axis=0) for k in (0, 1)])[y]
    delta = X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)
    return X, y, W, delta, zip(solutions, geometry.shapes(track, solutions), strict=True)


@pytest.mark.parametrize("name", ["dsda", "sos", "msda", "mgsda", "road"])
def test_the_contour_touches_the_ball_and_circles_the_unpenalised_solution(name):
    X, y, _, _, found = plane(name)
    for solution, shapes in found:
        np.testing.assert_allclose(
            shapes["centre"], getattr(fast, name).solve(X, y, 0).coef.ravel(), rtol=1e-6
        )
        np.testing.assert_allclose(shapes["contours"][0, :, 0], solution.coef.ravel(), atol=1e-9)
        assert np.abs(shapes["contours"][0]).sum(axis=0).min() == pytest.approx(shapes["ball"].max())


@pytest.mark.parametrize("name", ["dsda", "sos", "msda", "mgsda", "road"])
def test_the_certificates_loss_is_constant_on_a_contour(name):
    X, y, _, _, found = plane(name)
    for solution, shapes in found:
        scores = {} if solution.theta is None else {"theta": solution.theta}
        losses = []
        for point in shapes["contours"][0].T[::9]:
            answer = {"coef": point.reshape(solution.coef.shape), **scores}
            objective = certify(name, X, y, solution.lam, answer, diagnose=False).objective
            losses.append(objective - solution.lam * np.abs(point).sum())
        np.testing.assert_allclose(losses, losses[0], rtol=1e-7)


def test_a_formulation_that_declares_no_plane_has_none_drawn():
    columns = data_of(*sample(p=2), "dsda", "fair", "tlda", "dalass", "plda")["columns"]
    assert [name for name in columns if "geometry" in columns[name]["solutions"][0]] == ["dsda"]


def test_fsdas_contour_touches_its_constraint():
    _, y, W, delta, found = plane("fsda")
    for solution, shapes in found:
        contour = shapes["contours"][0]
        heights = ((W @ contour) ** 2).sum(axis=0) / len(y) + solution.lam * np.abs(contour).sum(axis=0)
        np.testing.assert_allclose(heights, solution.objective)
        np.testing.assert_allclose(delta @ shapes["line"], 1)


def test_lpds_region_has_its_constraints_as_sides():
    _, y, W, delta, found = plane("lpd")
    for solution, shapes in found:
        residuals = W.T @ W @ shapes["region"] / (len(y) - 2) - delta[:, None]
        np.testing.assert_allclose(np.abs(residuals), solution.lam)


def test_the_circle_is_the_beta_steps_objective_and_peaks_at_the_solution():
    X, y = sample((12, 15, 18), p=6)
    track, priors = Track(FORMULATIONS["sos"], X, y), np.bincount(y) / len(y)
    (solution,) = track.solutions(track.of_sizes([4]))
    (shapes,) = circle.shapes(track, [solution])
    best, worst = shapes["range"]
    angles = np.append(circle.ANGLES, np.pi)
    heights = np.append(shapes["heights"], shapes["heights"][0])
    for k, angle in enumerate(shapes["classes"]):
        theta = (np.eye(3)[k] - priors[k]) / np.sqrt(priors[k] * (1 - priors[k]))
        literal = reference.run(reference.sos.beta_step(X, y, solution.lam, theta)).value
        assert np.interp(angle % np.pi, angles, heights) == pytest.approx(
            (worst - literal) / (worst - best), abs=2e-3
        )
    assert best == pytest.approx(solution.objectives[0])
    assert np.abs(np.sin(circle.ANGLES[shapes["optima"]] - shapes["found"][0])).min() < np.radians(2)


@pytest.mark.parametrize("name", FORMULATIONS)
def test_each_page_has_latex_that_renders(name):
    problem = typeset.statement(FORMULATIONS[name]).problem
    assert len(problem) == len(pages.latex(name).splitlines()) > 0
    assert all(piece.startswith("<math") and "\\" not in piece for piece in problem)


@pytest.mark.slow
def test_prostate_is_whole_and_under_five_megabytes(named_sets):
    html = explorer.page(io.load("prostate"), "prostate")
    assert len(html.encode()) < 5e6
    data = json.loads(re.search(r'id="data">(.*?)</script>', html)[1])
    assert all(all(path_of(data, name, key)) for name in ("dsda", *LINKED) for key in ("size", "theorems"))


@pytest.mark.parametrize("name", FORMULATIONS)
def test_no_backtick_shows_in_the_mathematics(name):
    assert "`" not in "".join(typeset.statement(FORMULATIONS[name]).where)


def test_an_option_in_the_mathematics_is_set_as_code_with_no_subscript():
    assert "<code>threshold_scale[k]</code>" in "".join(typeset.statement(FORMULATIONS["pam"]).where)


@pytest.mark.slow
def test_lam_never_rises_even_where_a_feature_leaves_dsdas_path():
    data = data_of(*sample((9, 15), p=12, seed=SEED_WITH_A_DROP, rho=0.9))
    sizes = [len(step["features"]) for step in path_of(data, "dsda", "theorems")]
    assert (np.diff(sizes) < 0).any()
    for name in FORMULATIONS:
        for match in data["matchings"]:
            lams = [step["lam"] for step in path_of(data, name, match) if step]
            assert (np.diff(lams) <= 0).all(), (name, match)


@pytest.mark.parametrize("name", FORMULATIONS)
def test_each_lam_is_short_enough_to_show_whole(wide, name):
    lams = [record["lam"] for record in wide[2]["columns"][name]["solutions"]]
    assert lams == [float(f"{lam:.10g}") for lam in lams]


@pytest.mark.parametrize("name", FORMULATIONS)
def test_a_step_has_either_a_solution_or_a_reason(wide, name):
    column = wide[2]["columns"][name]
    for match in wide[2]["matchings"]:
        is_empty = [position is None for position in column["steps"][match]]
        assert [bool(reason) for reason in column["reasons"][match]] == is_empty


def test_rounding_a_theorems_lam_lets_no_feature_in():
    data = data_of(*sample(p=3), "dsda", "dalass")
    dsda, dalass = ([step["features"] for step in path_of(data, name, "theorems")] for name in data["order"])
    assert len(dsda[0]) == 1  # Here DALASS's λ is the one under which a second feature enters.
    assert dalass == dsda


def test_a_page_that_cannot_link_to_the_manual_names_its_file():
    assert "docs/explorer.md" in explorer.page(io.Dataset(*sample(p=3)), "title", ["pam", "alp"])
