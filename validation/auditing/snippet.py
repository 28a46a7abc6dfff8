"""Source that repeats a solver's failure, in Python or in R, to paste into a test or a bug report."""

from pathlib import Path
from textwrap import indent

import numpy as np

from sparseda.core.data import Array
from sparseda.core.errors import NoSolutionError, SolverError
from sparseda.validation import peers
from sparseda.validation.auditing.judge import Judge
from sparseda.validation.auditing.outcome import Failure
from sparseda.validation.auditing.r_source import r_arguments, r_numbers, r_scalar
from sparseda.validation.proofs.proving import prove
from sparseda.validation.protocol.process import RFunction
from sparseda.validation.strategies import Case

_MOST_CELLS_SPELT_OUT = 200  # A larger X is loaded from the counterexample's file.
_DEFAULT_TOL = 1e-8  # that of `assert_optimal`, which the snippet then need not state


def python_snippet(judge: Judge, failure: Failure, file: str | None, is_ours: bool) -> str:
    """The source. It calls the solver as `solve` or `path`.

    `file` is where the case is saved, if it is. Unless the formulation `is_ours`, it is called `statement`.
    """
    case = failure.case
    lam_name = "lams" if case.is_path else "lam"
    settings = "".join(f", {name}={value!r}" for name, value in judge.settings.items())
    call = f"{'path' if case.is_path else 'solve'}(X.copy(), y, {lam_name}{settings})"

    lines = ["import numpy as np", "from sparseda import validation", ""]
    if case.X.size > _MOST_CELLS_SPELT_OUT:
        lines += _load_data(file, lam_name)
    else:
        lines += _spell_out_data(case.X, case.y, judge.argument(case))

    if failure.outcome.kind == "changed its input":
        arrays = "X, y, lams" if case.is_path else "X, y"
        lines.append(f"before = [a.copy() for a in ({arrays})]")
        lines.append(call.replace("X.copy()", "X"))
        lines.append(f"assert all(map(np.array_equal, before, ({arrays})))")
    elif failure.outcome.kind == "lacks zeros":
        lines.append(f"certificate = {_assertion(judge, is_ours, lam_name, call)}")
        lines.append("assert not any(each.spurious for each in certificate.path or [certificate])")
    elif failure.outcome.kind == "missed the size":
        lines.append(f'coef = np.atleast_2d({call}["coef"])')
        lines.append("assert coef.any(axis=0).sum() == lam  # which is the number of features asked for")
    else:
        lines.append(f"answer = {call}")
        lines.append(_assertion(judge, is_ours, lam_name, "answer"))
    return "\n".join(lines)


def r_snippet(judge: Judge, failure: Failure, file: str | None, origin: RFunction) -> str:
    """R source that calls the solver on the case, and prints the right answer beside the solver's."""
    case, outcome = failure
    source = Path(origin.file)
    if source.parent == Path(peers.__file__).parent:  # A package's maintainer does not have our adapter.
        lines = [source.read_text(encoding="utf-8")]
    else:
        lines = [f"source({r_scalar(origin.file)})"]

    if case.X.size > _MOST_CELLS_SPELT_OUT:
        lines.append(f"X <- jsonlite::fromJSON({r_scalar(file or 'counterexample.json')})$X")
    else:
        lines.append("X <- " + r_numbers(case.X, row_break="\n  "))
    lines.append(f"y <- {r_numbers(case.y)}")
    lines.append(f"lam <- {r_numbers(judge.argument(case))}")
    options = r_arguments({**judge.problem_options, **judge.settings})
    if options:  # An audit passes a solver only those that it takes.
        lines.append(f"options <- list({', '.join(options)})")
        lines.append(f"parameters <- names(formals({origin.name}))")
        lines.append('taken <- names(options) %in% parameters | "..." %in% parameters')
        lines.append(f"print(do.call({origin.name}, c(list(X, y, lam), options[taken])))")
    else:
        lines.append(f"print({origin.name}(X, y, lam))")

    right = _right_coef(
        judge, case, outcome.certificate.lam if outcome.certificate else case.lams[outcome.index]
    )
    if right is not None and right.size <= _MOST_CELLS_SPELT_OUT:
        lines.append(f"# A right answer{f' at lam[{outcome.index + 1}]' if case.is_path else ''} is:")
        lines.append(indent(r_numbers(right, row_break="\n  "), "# "))
    return "\n".join(lines)


def _right_coef(judge: Judge, case: Case, lam: float) -> Array | None:
    """The exact minimiser, or else `fast`'s answer, on the candidate's scale. It is None if there is none."""
    problem = (judge.as_solved(case).X, case.y, float(lam))
    coef = prove(judge.formulation, *problem, **judge.problem_options).coef
    if coef is None:
        try:
            coef = judge.formulation.witness("fast").solve(*problem, **judge.problem_options).coef
        except (NoSolutionError, SolverError):
            return None
    return judge.candidate_coef(case, coef)


def _load_data(file: str | None, lam_name: str) -> list[str]:
    lines = []
    if file is None:
        file = "counterexample.json"
        lines.append(f'# First write the file, with report.counterexample.save("{file}").')
    lines.append(f"saved = validation.Counterexample.load({file!r})")
    lines.append(f"X, y, {lam_name} = saved.X, saved.y, saved.lam")
    return lines


def _spell_out_data(X: Array, y: Array, lam: float | Array) -> list[str]:
    return [
        "X = np.array([",
        *(f"    {row}," for row in X.tolist()),
        "])",
        f"y = np.array({y.tolist()})",
        f"lams = np.array({lam.tolist()})" if isinstance(lam, np.ndarray) else f"lam = {lam}",
    ]


def _assertion(judge: Judge, is_ours: bool, lam: str, answer: str) -> str:
    settings = {
        **judge.oracle_options,
        "tol": None if judge.tol == _DEFAULT_TOL else judge.tol,
        "convention": judge.convention,
    }
    arguments = [f'"{judge.name}"' if is_ours else "statement", "X", "y", lam, answer]
    arguments += [f"{key}={value!r}" for key, value in settings.items() if value is not None]
    return f"validation.assert_optimal({', '.join(arguments)})"
