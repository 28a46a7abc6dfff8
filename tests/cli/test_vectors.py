import json

import pytest
from click.testing import CliRunner

from sparseda import validation
from sparseda.cli import main
from sparseda.core.formulations import FORMULATIONS


def export(file, *arguments):
    result = CliRunner().invoke(main, ["vectors", *arguments, "--out", str(file)], catch_exceptions=False)
    return result.exit_code, file.read_text()


@pytest.mark.parametrize("name", FORMULATIONS)
def test_every_exported_answer_is_optimal_as_written(tmp_path, name):
    _, text = export(tmp_path / "v.json", name, "--family", "wide,offset,zero_lam", "--cases", "3")
    cases = json.loads(text)["cases"]
    assert [case["family"] for case in cases] == ["wide"] * 3 + ["offset"] * 3 + ["zero_lam"] * 3
    for case in cases:
        certificate = validation.assert_optimal(name, case["X"], case["y"], case["lam"], case["coef"])
        assert case["objective"] == pytest.approx(certificate.objective, rel=1e-7, abs=1e-12)


def test_answers_are_proved_and_say_whether_they_are_unique(tmp_path):
    _, text = export(tmp_path / "v.json", "dsda", "--family", "unequal,duplicates")
    cases = json.loads(text)["cases"]
    assert all(case["proved"] for case in cases)
    assert all(case["unique"] for case in cases if case["family"] == "unequal")
    assert not all(case["unique"] for case in cases)
    for case in cases:
        error = validation.certify("dsda", case["X"], case["y"], case["lam"], case["coef"]).error
        assert error == (0 if case["unique"] else None)
    _, text = export(tmp_path / "v.json", "fair", "--family", "unequal")
    assert {(case["proved"], case["unique"]) for case in json.loads(text)["cases"]} == {(False, None)}


def test_options_are_recorded_and_a_seed_fixes_the_file(tmp_path):
    arguments = (tmp_path / "v.json", "road", "--gamma", "2", "--family", "wide")
    _, text = export(*arguments)
    assert json.loads(text)["options"] == {"gamma": 2}
    assert export(*arguments) == (0, text) != export(*arguments, "--seed", "1")


def test_a_refusal_keeps_the_old_file(tmp_path):
    (file := tmp_path / "v.json").write_text("old")
    assert export(file, "lpd", "--family", "no_solution") == (2, "old")
