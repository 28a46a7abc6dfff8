import threading

import numpy as np
import pytest

from sparseda.validation.auditing.search import search
from sparseda.validation.strategies import problems


def test_steering_follows_the_score():
    def mean_width(sign):
        widths = []
        for case, score in search({"": problems("dsda", ["wide"])}, 120, 0, steer=True):
            score(sign * case.X.shape[1])
            widths.append(case.X.shape[1])
        return np.mean(widths[60:])

    assert mean_width(1) > 2 * mean_width(-1)


def test_stopping_early_leaves_no_thread():
    before = threading.active_count()
    drawn = search({"": problems("dsda")}, 100, 0)
    next(drawn)
    drawn.close()
    assert threading.active_count() == before


def test_an_error_in_a_strategy_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(search({"": problems("dsda").map(lambda case: 1 / 0)}, 3, 0))
