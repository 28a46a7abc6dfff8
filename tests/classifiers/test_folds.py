"""Folds under threads, processes and Dask, and the memory that they take."""

import multiprocessing
import os
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from samples import sample
from scipy.sparse import csc_array
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_info, threadpool_limits

from sparseda import AHP, DSDA, MGSDA, PAM, CohortWarning, assess
from sparseda.classifiers.preparing import inputs
from sparseda.classifiers.tuning import folds, parallel


def scores(kind, **params):
    return kind(cv=4, n_lams=20, scoring="accuracy", **params).fit(*sample(p=3000)).cv_results_["mean_score"]


@pytest.mark.parametrize("kind", [DSDA, AHP])
def test_threads_change_neither_the_scores_nor_the_blas_setting(kind):
    expected = scores(kind, n_jobs=1)
    with threadpool_limits(2), ThreadPoolExecutor(4) as pool:
        before = threadpool_info()
        for found in pool.map(lambda n_jobs: scores(kind, n_jobs=n_jobs), [None, 2] * 3):
            assert_array_equal(found, expected)
        assert threadpool_info() == before


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.parametrize("kind", [DSDA, AHP])
def test_a_forked_worker_can_fit_after_its_parent_has_used_threads(kind):
    expected = scores(kind, n_jobs=2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        model = pool.apply_async(kind(cv=4, n_lams=20, scoring="accuracy", n_jobs=2).fit, sample(p=3000)).get(
            120
        )
    assert_array_equal(model.cv_results_["mean_score"], expected)


@pytest.mark.filterwarnings("ignore:.*tasks")  # joblib reports the folds that it cancels
def test_ctrl_c_leaves_the_blas_setting_and_the_next_fit_unharmed():
    def interrupt(done, total):
        raise KeyboardInterrupt

    with threadpool_limits(2):
        before = threadpool_info()
        with pytest.raises(KeyboardInterrupt):
            PAM(n_jobs=2).fit(*sample(), progress=interrupt)
        assert threadpool_info() == before
    assert_array_equal(scores(PAM, n_jobs=2), scores(PAM, n_jobs=1))


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_progress_under_the_multiprocessing_backend():
    expected, steps = scores(PAM), []
    with joblib.parallel_config(backend="multiprocessing", n_jobs=2):
        model = PAM(cv=4, n_lams=20, scoring="accuracy").fit(
            *sample(p=3000), progress=lambda done, _: steps.append(done)
        )
    assert_array_equal(model.cv_results_["mean_score"], expected)
    assert steps == [1, 2, 3, 4]


@pytest.mark.slow
def test_a_dask_cluster_runs_the_folds():
    from distributed import Client, LocalCluster

    expected, here, steps = scores(PAM), os.getpid(), []
    settings = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}, **settings) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        assert_array_equal(scores(PAM), expected)
        model = PAM(cv=3, n_lams=2, scoring=lambda *_: float(os.getpid() != here))
        model.fit(*sample(), progress=lambda done, _: steps.append(done))
    assert_array_equal(model.cv_results_["mean_score"], [1, 1])
    assert steps == [1, 2, 3]


@pytest.mark.slow
def test_two_dask_workers_tune_mgsda_alike_and_each_gets_x_once_for_a_stretch():
    from distributed import Client, LocalCluster, WorkerPlugin

    X, y = sample((12, 15, 13), p=3000)
    size, expected = X.nbytes, MGSDA(n_lams=100, n_jobs=1).fit(X, y)

    class Ledger(WorkerPlugin):
        """Counts the bytes that a worker reads, by any route, and the tasks that it runs."""

        def setup(self, worker):
            from distributed.comm import tcp

            worker.received, worker.ran, self.worker, decode = 0, 0, worker, tcp.from_frames

            def counted(frames, *args, **kwargs):
                worker.received += sum(memoryview(frame).nbytes for frame in frames)
                return decode(frames, *args, **kwargs)

            tcp.from_frames = counted

        def transition(self, key, start, finish, **_):
            self.worker.ran += finish == "executing"

    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}, **settings) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        client.register_plugin(Ledger())
        client.amm.stop()  # Otherwise Dask drops a worker's copy between slow tasks, and fetches it again.
        model = MGSDA(n_lams=100).fit(X, y)
        ledgers = list(client.run(lambda dask_worker: (dask_worker.ran, dask_worker.received)).values())
    assert len(ledgers) == 2
    for ran, received in ledgers:
        assert ran > 0
        assert size <= received < 1.5 * size
    assert model.lam_ == expected.lam_
    assert_array_equal(model.cv_results_["mean_score"], expected.cv_results_["mean_score"])
    assert_array_equal(model.predict_proba(X), expected.predict_proba(X))


def test_dealing_folds_does_not_copy_a_sparse_x():
    data = inputs.training(csc_array(np.ones((100, 5000))), np.arange(100) % 2, "pam")
    tracemalloc.start()
    try:
        assert len(folds.deal(data, np.arange(100), 5, None, None)) == 5
        assert tracemalloc.get_traced_memory()[1] < data.X.data.nbytes / 4
    finally:
        tracemalloc.stop()


@pytest.mark.slow
@pytest.mark.parametrize("form", ["C", "F", "float32", "memmap"])
def test_a_tuned_fit_takes_under_a_quarter_of_x(form, tmp_path):
    y = np.arange(500) % 2
    X = np.random.default_rng(0).standard_normal((500, 200_000), dtype=np.float32)
    X[:, :30] += 0.5 * y[:, None]
    if form != "float32":
        X = X.astype(np.float64, order="F" if form == "F" else "C")
    if form == "memmap":
        np.save(tmp_path / "X.npy", X)
        X = np.load(tmp_path / "X.npy", mmap_mode="r")
    for model in (PAM(cv=3), AHP(cv=3), DSDA(cv=3)):
        model.fit(X[:40, :500], y[:40])  # compiling takes memory too
        tracemalloc.start()
        try:
            assert model.fit(X, y).score(X, y) > 0.8
            assert tracemalloc.get_traced_memory()[1] < X.nbytes / 4
        finally:
            tracemalloc.stop()


def test_joblibs_context_is_read_rightly():
    assert parallel.joblib_context() == (None, False, True, False)
    with joblib.parallel_config(backend="multiprocessing", n_jobs=3):
        assert parallel.joblib_context() == (3, False, False, True)
    inside = joblib.Parallel(2, prefer="threads")(joblib.delayed(parallel.joblib_context)() for _ in "ab")
    assert all(context.in_worker for context in inside)


def in_run_order():
    """Five batches of 20 rows, one after another. Each moves every gene, and ten genes mark the class."""
    rng = np.random.default_rng(0)
    batch = np.arange(100) // 20
    y = np.arange(100) % 2
    X = rng.standard_normal((100, 300)) + 2 * rng.standard_normal((5, 300))[batch]
    X[:, :10] += 1.2 * y[:, None]
    return X, y, {"batch": batch}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", [{}, {"random_state": None}])
def test_folds_are_shuffled_with_a_fixed_seed(seed):
    X, y, sheet = in_run_order()
    first, again = (assess(PAM(cv=4, **seed), X, y, repeats=1, covariates=sheet, **seed) for _ in range(2))
    assert first.error < 0.1
    assert_array_equal(first.proba, again.proba)
    assert PAM(scoring="accuracy", cv=5, **seed).fit(X, y, covariates=sheet).best_score_ > 0.9


def test_a_fold_that_tests_a_batch_which_it_has_not_seen_says_so():
    X, y, sheet = in_run_order()
    with pytest.warns(CohortWarning, match="some tuning folds test batch '0', '1'"):
        PAM(cv=StratifiedKFold(5)).fit(X, y, covariates=sheet)
    with pytest.warns(CohortWarning, match="some outer folds test batch '0', '1'"):
        assess(PAM(cv=3), X, y, repeats=1, groups=sheet["batch"], covariates=sheet)


def test_grouped_folds_are_shuffled_and_stay_stratified():
    patients = np.arange(120) // 3
    data = inputs.training(np.zeros((120, 1)), patients < 10, "pam")
    first, second = (folds.deal(data, np.arange(120), 5, patients, seed) for seed in (0, 1))
    assert set(first[0].test) != set(second[0].test)
    for fold in first + second:
        assert np.bincount(data.y[fold.test]).tolist() == [18, 6]
        assert not set(patients[fold.train]) & set(patients[fold.test])


def folds_that_run(model, y, **keywords):
    X = np.random.default_rng(0).standard_normal((len(y), 3)) + y[:, None]
    totals = []
    model.fit(X, y, progress=lambda _, total: totals.append(total), **keywords)
    return totals[-1]


def test_many_rows_run_only_the_folds_that_hold_the_sample_to_be_tested():
    """Each fold tests 1,000 rows of each class, and the sample has 2,048."""
    y = np.arange(20_000) % 2
    assert folds_that_run(DSDA(n_features=2), y) == 3
    assert folds_that_run(DSDA(n_lams=5), y) == 3


def test_all_folds_run_where_they_differ_or_a_class_needs_them():
    y = np.arange(20_000) % 2
    assert folds_that_run(DSDA(n_lams=5), y, groups=np.arange(20_000) // 500) == 10
    assert folds_that_run(DSDA(n_lams=5, cv=StratifiedKFold(10)), y) == 10
    assert folds_that_run(DSDA(n_lams=5, scoring="accuracy"), y) == 10
    assert folds_that_run(DSDA(n_lams=5), (np.arange(20_000) % 20 == 0).astype(int)) == 10
