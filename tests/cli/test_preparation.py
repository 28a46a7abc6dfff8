"""Patients and batches are found with no flag given, and `fit` and `pathways` both act on them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import error_rate, rows, run

from sparseda import CPM, InputError, Log2, io, load_model
from sparseda.cli.preparation.design import find_design

PATIENT = np.arange(60) // 3
Y = (PATIENT >= 10).astype(int)
BARCODES = np.array([f"TCGA-{number:02}" for number in PATIENT])
CONFOUNDED = Y ^ (np.arange(60) % 5 == 0)  # Four fifths of each class are in a batch of its own.


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def noise(shifted_by=None, seed=0, p=100):
    """Features with no class effect, in which the samples that share a code share a shift."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((60, p))
    if shifted_by is not None:
        X += 1.5 * rng.standard_normal((60, p))[shifted_by]
    return X


def write(X, y=Y, **columns):
    """Write the data, a sample sheet and sets of five genes, and return the words that name the first two."""
    samples = pd.Index([f"s{i}" for i in range(len(X))], name="sample")
    pd.DataFrame(X, samples).add_prefix("g").to_csv("data.csv")
    pd.DataFrame({"status": y, **columns}, samples).to_csv("sheet.csv")
    sets = [[f"set{k}", "", *(f"g{j}" for j in range(5 * k, 5 * k + 5))] for k in range(X.shape[1] // 5)]
    Path("sets.gmt").write_text("".join("\t".join(line) + "\n" for line in sets))
    return "data.csv --labels sheet.csv --label status"


def design(X=None, y=Y, groups=None, batch_names=(), **columns):
    write(noise(p=30) if X is None else X, y, **columns)
    dataset = io.read("data.csv", "status", "sheet.csv")
    return find_design(dataset, groups=groups, batch_names=batch_names, kept=(), is_test=None)


def design_of_features(X, y=Y, kept=()):
    dataset = io.Dataset(X.astype(float), y, np.array([f"g{j}" for j in range(X.shape[1])]))
    return find_design(dataset, groups=None, batch_names=(), kept=kept, is_test=None)


def same_division(first, second):
    return np.array_equal(first[:, None] == first, second[:, None] == second)


def pathway_results(words):
    run(f"pathways {words} sets.gmt --permutations 199 --out sets.csv")
    return pd.read_csv("sets.csv")


def q_values(words):
    return pathway_results(words).q_value


@pytest.mark.parametrize("header", ["bcr_patient_barcode", "case_id", "USUBJID", "patient id:ch1"])
def test_patients_are_found_under_any_header_in_a_sheet_or_the_data(header):
    found = design(**{header: BARCODES})
    assert found.grouped_by == [header]
    assert same_division(found.groups, PATIENT)
    pd.DataFrame(noise(PATIENT)).add_prefix("g").assign(label=Y, **{header: BARCODES}).to_csv(
        "a.csv", index=False
    )
    assert (
        f"same {header!r} are kept together"
        in run("fit a.csv --method pam --lam 0 --folds 2 --outer-folds 0").stderr
    )


@pytest.mark.parametrize("header", ["patient", "USUBJID"])
@pytest.mark.parametrize("codes", [np.arange(60) % 30, np.char.add("P", (np.arange(60) % 30).astype(str))])
def test_a_paired_design_is_grouped(header, codes):
    assert same_division(design(**{header: codes}).groups, codes)


def test_facts_about_patients_are_no_rivals_to_their_names():
    rng = np.random.default_rng(0)
    sheet = {
        "age": rng.integers(30, 80, 20)[PATIENT],
        "weight": np.where(PATIENT % 4, rng.normal(70, 9, 20)[PATIENT], np.nan),
        "sex": rng.choice(["F", "M"], 20)[PATIENT],
        "case": BARCODES,
        "visit": np.arange(60) % 3,
    }
    assert design(noise(PATIENT), **sheet).grouped_by == ["case"]


def test_a_clinical_sheet_of_independent_samples_changes_nothing():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        found = design(
            age=rng.integers(40, 70, 60) + 10 * Y,
            smoker=np.where(rng.random(60) < 0.2 + 0.6 * Y, "yes", "no"),
            diagnosis=np.where(Y, "carcinoma", "normal"),
            subtype=np.where(Y, rng.choice(list("ABCD"), 60), "none"),
            size=np.where(Y, rng.integers(5, 20, 60), np.nan),
        )
        assert (found.groups, found.batches, found.notes) == (None, [], [])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"case": BARCODES, "cage": np.arange(60) // 2}, "'cage', 'case' each look like patients"),
        ({"case": BARCODES, "family": PATIENT // 2}, "'case', 'family' each look like patients"),
        ({"line": np.arange(60) // 10}, "each value of 'line' lies within one class"),
        ({"donor": np.arange(60) // 15}, "a class has fewer than 3"),
    ],
)
def test_a_doubt_about_patients_is_a_question(columns, message):
    with pytest.raises(InputError, match=f"{message}.*--groups COLUMN"):
        design(**columns)
    assert design(groups="none", **columns).groups is None


def test_a_patients_number_in_the_table_is_not_taken_for_a_feature():
    frame = pd.DataFrame(noise(PATIENT)).add_prefix("g").assign(label=Y)
    frame.insert(40, "PTNUM", 1001 + PATIENT)
    frame.to_csv("a.csv", index=False)
    command = "fit a.csv --method pam --lam 0 --folds 2 --outer-folds 0"
    assert "--groups 'PTNUM' if they are those, --keep 'PTNUM'" in run(command, 2).stderr
    assert "100 features" in run(f"{command} --groups PTNUM").stdout
    assert "101 features" in run(f"{command} --keep PTNUM").stdout
    frame.rename(columns={"PTNUM": "SUBJID"}).to_csv("a.csv", index=False)
    result = run(command)
    assert "100 features" in result.stdout
    assert "same 'SUBJID' are kept together" in result.stderr


@pytest.mark.parametrize("planned", [True, False])
def test_a_patients_number_is_told_from_counts(planned):
    rng = np.random.default_rng(0)
    patient = PATIENT if planned else np.sort(rng.integers(0, 20, 60))
    y = (patient >= 10).astype(int)
    means = np.exp(rng.normal(2, 1, 3000) + np.outer(y, rng.choice([0, 2], 3000)))
    if not planned:
        means *= np.exp(rng.normal(0, 0.2, (20, 3000)))[patient]
    counts = rng.poisson(means * np.exp(rng.normal(0, 0.1, (60, 1))))
    assert design_of_features(counts[:, :600], y).groups is None
    with pytest.raises(InputError, match="the whole numbers in 'g0' form"):
        design_of_features(np.column_stack([patient, counts[:, :600]]), y)


@pytest.mark.slow
@pytest.mark.parametrize("n", [30, 100, 400])
def test_genes_that_separate_the_classes_are_not_taken_for_patients(n):
    y = np.arange(n) % 2
    for seed in range(4):
        rng = np.random.default_rng(seed)
        log_means = rng.normal(1, 2, 2000) + np.outer(y, rng.normal(0, 2, 2000)) + rng.normal(0, 0.3, (n, 1))
        counts = rng.poisson(np.exp(log_means) * rng.gamma(10, 0.1, (n, 2000)))
        assert design_of_features(counts, y).groups is None


def test_a_test_set_may_not_share_patients_with_the_training_set():
    np.savez("a.npz", X=noise(PATIENT), y=Y, USUBJID=BARCODES, is_test=np.arange(60) % 3 == 0)
    for flag in ("", "--groups USUBJID"):
        assert "20 of the 20 test samples share their 'USUBJID'" in run(f"fit a.npz {flag}", 2).stderr
    np.savez("a.npz", X=noise(PATIENT), y=Y, USUBJID=BARCODES, is_test=PATIENT % 5 == 0)
    assert "The 12 test samples" in run("fit a.npz --method pam --lam 0 --folds 2").stdout


def test_a_batch_is_adjusted_for_only_if_it_goes_with_the_class():
    words = write(noise(CONFOUNDED), plate=CONFOUNDED + 1, lane=np.arange(60) % 2)
    command = f"fit {words} --method pam --lam 1 --folds 3 --outer-folds 0 --out m"
    assert "so it is adjusted for" in run(command).stderr
    assert load_model("m").covariates_ == {"plate": ["1", "2"]}
    assert len(run("predict m data.csv --labels sheet.csv --label status").stdout.splitlines()) == 61
    assert "Reading each sample's 'plate'" in run("predict m data.csv", 2).stderr
    assert "Nothing allows for that" in run(f"{command} --batch none").stderr
    assert load_model("m").covariates_ == {}
    run(f"{command} --batch lane")
    assert list(load_model("m").covariates_) == ["lane"]
    write(noise(), plate=np.where(np.arange(60) == 7, np.nan, CONFOUNDED))
    assert "some samples have no value there" in run(command, 2).stderr


def test_batches_within_the_classes_are_held_out_whole_or_refused():
    plates = np.arange(60) // 6
    found = design(plate=plates, case=BARCODES)
    assert (found.grouped_by, found.batches) == (["case", "plate"], [])
    assert same_division(found.groups, plates)
    words = write(noise(), plate=Y)
    for command in (f"fit {words}", f"pathways {words} sets.gmt"):
        assert "wholly confounded with 'plate'" in run(command, 2).stderr
    assert "Nothing allows for that" in design(plate=Y, batch_names=["none"]).notes[0]


def test_a_column_that_acts_as_a_batch_is_a_question():
    words = write(noise(CONFOUNDED), kit=np.where(CONFOUNDED, "old", "new"))
    command = f"fit {words} --method pam --lam 1 --folds 3 --outer-folds 0"
    assert "give --batch 'kit'" in run(command, 2).stderr
    assert "Adjusted for: kit" in run(f"{command} --batch kit").stdout
    assert "Adjusted" not in run(f"{command} --batch none").stdout


NULL_STUDIES = {
    "patients": (PATIENT, {"USUBJID": BARCODES}, "--groups none"),
    "batch": (CONFOUNDED, {"batch": CONFOUNDED}, "--batch none"),
    "plates": (np.arange(60) // 6, {"plate": np.arange(60) // 6}, "--batch none"),
}


@pytest.mark.slow
@pytest.mark.parametrize("study", NULL_STUDIES)
def test_on_null_data_fit_is_at_chance_and_pathways_holds_its_level(study):
    shifted_by, columns, opt_out = NULL_STUDIES[study]
    errors = []
    p_values = []
    discoveries = []
    for seed in range(8):
        words = write(noise(shifted_by, seed), **columns)
        errors.append(error_rate(run(f"fit {words} --top 0")))
        results = pathway_results(words)
        p_values += results.p_value.tolist()
        discoveries.append((results.q_value < 0.05).sum())
    assert np.mean(errors) > 0.4
    assert np.mean(np.array(p_values) < 0.05) < 0.09  # Of 160 sets, 5% give or take 1.7%.
    assert np.count_nonzero(discoveries) <= 1
    assert error_rate(run(f"fit {words} --method pam --top 0 {opt_out}")) < 0.3
    assert (pathway_results(f"{words} {opt_out}").p_value < 0.05).mean() >= 0.25


def test_pathways_permutes_within_every_batch():
    words = write(noise(CONFOUNDED, p=20), batch=CONFOUNDED, lane=np.arange(60) % 2)
    by_default = q_values(words)
    assert by_default.min() > 0.05
    write(noise(CONFOUNDED, p=20), both=2 * CONFOUNDED + np.arange(60) % 2)
    assert q_values(f"{words} --batch both").tolist() == by_default.tolist()
    assert {row[-1] for row in rows("sets.csv")} == {"permutations", "199"}


def test_pathways_minds_missing_values_only_in_the_sets():
    X = noise(p=11)
    expected = q_values(write(X))
    X[3, 10] = np.nan
    assert q_values(write(X)).tolist() == expected.tolist()
    X[3, 2] = np.nan
    words = write(X)
    assert "'g2'; --impute mean" in run(f"pathways {words} sets.gmt", 2).stderr
    imputed = q_values(f"{words} --impute mean")
    assert imputed.tolist() == q_values(write(np.where(np.isnan(X), np.nanmean(X, axis=0), X))).tolist()


@pytest.mark.parametrize(
    "command",
    [
        "pathways {} sets.gmt --permutations 19",
        pytest.param("compare {} -m pam --method pam --lam 0.1 --json", marks=pytest.mark.slow),
    ],
)
def test_other_commands_take_logarithms_as_fit_does(command):
    def results(X, flags=""):
        printed = run(f"{command.format(write(X, batch=CONFOUNDED))} {flags}")
        assert "'batch' is confounded with the class" in printed.stderr
        return [line for line in printed.stdout.splitlines() if "seconds" not in line]

    counts = np.random.default_rng(0).poisson(20, (60, 10)).astype(float)
    logged = Log2(2).fit_transform(CPM().fit_transform(counts))
    assert results(counts, "--cpm --log2 --offset 2") == results(logged)
    assert results(counts) != results(logged)
