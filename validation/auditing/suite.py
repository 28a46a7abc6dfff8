"""An audit as pytest cases. No plugin is needed, and pytest is imported only when they are made."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from sparseda.core.errors import InputError
from sparseda.core.formulations import Name, formulation
from sparseda.validation.auditing import audit, audit_path
from sparseda.validation.auditing.judge import Candidate
from sparseda.validation.strategies import applicable
from sparseda.validation.strategies.families import OWN, UNUSUAL


def audit_tests(
    name: Name,
    solve: Candidate,
    *,
    known_gaps: Mapping[str, str] | Iterable[str] = (),
    path: bool = False,
    families: Iterable[str] | None = None,
    data: Iterable[tuple[Any, Any]] = (),
    **settings: Any,
) -> Callable[[str], None]:
    """A test function with one case for each family. Give it a name that starts with `test_`.

    The families in `known_gaps`, which may map each to a reason, are expected to fail, and fail the test if
    they pass. With `path`, `solve` is as for `audit_path`. The other arguments are those of `audit`.
    """
    import pytest

    row, data = formulation(name), list(data)
    keys = applicable(row, families, path=path, own=bool(data), **settings)
    gaps = [known_gaps] if isinstance(known_gaps, str) else known_gaps
    reasons = dict(gaps) if isinstance(gaps, Mapping) else dict.fromkeys(gaps, "a known gap")
    if unknown := [key for key in reasons if key not in keys]:
        raise InputError(f"the known gap {unknown[0]!r} is none of this audit's families: {', '.join(keys)}")
    marks = {
        key: pytest.mark.xfail(reason=why, raises=AssertionError, strict=True) for key, why in reasons.items()
    }

    @pytest.mark.parametrize("family", [pytest.param(key, marks=marks.get(key, ())) for key in keys])
    def test(family: str) -> None:
        __tracebackhide__ = True
        own = data if family == OWN else ()
        report = (audit_path if path else audit)(row, solve, families=[family], data=own, **settings)
        if report.verdict == "inconclusive" and (family in UNUSUAL or not report.declined_core):
            pytest.skip(repr(report))
        report.assert_ok()

    return test
