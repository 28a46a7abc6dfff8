"""The compiled scanner gives the cells of the csv module and the floats of Python."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparseda.io import delimited
from sparseda.io.grid import ABSENT, BLANK, PLAIN, UNREAD, from_rows
from sparseda.io.scanner import scan


def scanned(text, separator=","):
    return delimited._scanned("t", f"{text}\n".encode(), separator, width=1)


@pytest.mark.parametrize("form", ["{!r}", "{:.18e}", "{:.6g}", "{:.25f}", "{:.40e}", '"{:.17E}"'])
def test_numbers_are_exact_and_rarely_left_to_python(form):
    rng = np.random.default_rng(0)
    values = rng.standard_normal(20_000) * 10.0 ** rng.integers(-90, 90, 20_000)
    texts = [form.format(value) for value in values.tolist()]
    numbers, kinds = np.zeros((1, len(texts))), np.zeros((1, len(texts)), np.uint8)
    data = np.frombuffer(f"{','.join(texts)}\n".encode(), np.uint8)
    scan(data, ord(","), numbers, kinds, np.zeros((1, len(texts) + 1), np.uint32))
    read = kinds[0] != UNREAD
    assert read.mean() > 0.99
    assert np.array_equal(numbers[0, read], np.array([float(text.strip('"')) for text in texts])[read])


def test_numbers_halfway_between_two_floats():
    texts = ["9007199254740993", "9007199254740993.0000000000000000000000000001", "1e23", "5e-324", "-0.0"]
    for value in np.random.default_rng(1).uniform(1, 2, 500).tolist():
        halfway = (2 * int(value * 2**52) + 1) * 5**53
        texts += [f"{halfway + nudge}e-53" for nudge in (-(10**30), -1, 0, 1, 10**30)]
    assert scanned(",".join(texts)).numbers[0].tobytes() == np.array([float(t) for t in texts]).tobytes()


PIECES = [*'0159.,;-+eE" \t\n\ré', "\r\n", '""', "123", "1.234", "1,234", "e400", "NA"]


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join), st.sampled_from(",;\t "))
def test_any_text_is_split_as_the_csv_module_splits_it(text, separator):
    slow, fast = from_rows("t", delimited._rows(f"{text}\n", separator)), scanned(text, separator)
    height, width = slow.kinds.shape
    assert fast.kinds[height:].max(initial=ABSENT) <= BLANK
    assert fast.kinds[:, width:].max(initial=ABSENT) <= BLANK
    assert np.array_equal(np.maximum(fast.kinds[:height, :width], BLANK), np.maximum(slow.kinds, BLANK))
    numeric = slow.kinds >= PLAIN
    assert np.array_equal(fast.numbers[:height, :width][numeric], slow.numbers[numeric])
    for i in range(height * bool(width)):
        assert fast.texts(i, range(width)) == slow.texts(i, range(width))
