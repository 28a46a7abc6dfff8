"""The oracle: certificates for one answer, audits for a whole solver, and the maps between problems."""

from typing import TYPE_CHECKING

from sparseda.core.lazy import exports

if TYPE_CHECKING:
    from sparseda.validation import conventions, peers, strategies, theorems  # noqa: F401
    from sparseda.validation.auditing import Counterexample, Report, audit, audit_path  # noqa: F401
    from sparseda.validation.auditing.suite import audit_tests  # noqa: F401
    from sparseda.validation.certificates.verdict import Certificate  # noqa: F401
    from sparseda.validation.oracle import assert_optimal, certify  # noqa: F401
    from sparseda.validation.protocol.process import Command  # noqa: F401
    from sparseda.validation.statements import Statement  # noqa: F401

__getattr__, __dir__, __all__ = exports(
    __name__,
    ["conventions", "peers", "strategies", "theorems"],
    {
        "auditing": ["Counterexample", "Report", "audit", "audit_path"],
        "auditing.suite": ["audit_tests"],
        "oracle": ["assert_optimal", "certify"],
        "protocol.process": ["Command"],
        "statements": ["Statement"],
        "certificates.verdict": ["Certificate"],
    },
)
