from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from samples import sample

from sparseda import Solution, fast, validation

HOSTILE = "<script>alert(1)</script> & more"


def shown(result):
    return ElementTree.fromstring(result._repr_html_())


def cells(result):
    return [[cell.text for cell in row] for row in shown(result).iter("tr")]


def test_a_solution_lists_its_largest_coefficients():
    solution = Solution(np.array([[0, 1, -3.0], [0, -0.0, 2]]), lam=0.5, objective=7)
    assert cells(solution) == [["feature", "coef[0]", "coef[1]"], ["2", "-3", "2"], ["1", "1", "0"]]
    assert shown(solution)[0].text == "Solution at λ = 0.5: 2 of 3 features, objective 7"
    assert not cells(replace(solution, coef=np.zeros(3)))
    assert shown(replace(solution, coef=np.ones(50_000)))[-1].text == "12 of 50,000 rows"


@pytest.mark.parametrize("name", ["dsda", "pam"])
def test_a_path_lists_some_steps_from_first_to_last(name):
    path = getattr(fast, name).path(*sample())
    rows = cells(path)
    assert rows[1][0] == "0"
    assert rows[-1] == ["99", f"{path.lams[-1]:.4g}", str(path.sizes[-1])]


def test_certificates_and_reports_say_what_they_print_and_text_stays_text():
    def solve(X, y, lam):
        raise RuntimeError(HOSTILE)

    X, y = sample()
    certificate = replace(validation.certify("pam", X, y, 1, fast.pam.solve(X, y, 1)), notes=(HOSTILE,))
    for result in certificate, validation.audit("pam", solve, families=["ties"], cases=1, patience=0):
        assert HOSTILE in str(result)
        assert "".join(shown(result).itertext()) == str(result)
