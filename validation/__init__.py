"""The oracle: exact minimisers, certificates for one answer, audits for a solver, and maps between problems.

Each name is imported on first use, so that `certify` does not wait for hypothesis or cvxpy to load. Editors
and type checkers read the plain imports instead.
"""

from typing import TYPE_CHECKING

from sparseda.core.lazy import exports

if TYPE_CHECKING:
    from sparseda.validation import conventions as conventions
    from sparseda.validation import peers as peers
    from sparseda.validation import strategies as strategies
    from sparseda.validation import theorems as theorems
    from sparseda.validation.auditing import Cause as Cause
    from sparseda.validation.auditing import Counterexample as Counterexample
    from sparseda.validation.auditing import Report as Report
    from sparseda.validation.auditing import audit as audit
    from sparseda.validation.auditing import audit_path as audit_path
    from sparseda.validation.auditing.suite import audit_tests as audit_tests
    from sparseda.validation.certificates.verdict import Certificate as Certificate
    from sparseda.validation.oracle import assert_optimal as assert_optimal
    from sparseda.validation.oracle import certify as certify
    from sparseda.validation.proofs.path import Knots as Knots
    from sparseda.validation.proofs.path import knots as knots
    from sparseda.validation.proofs.proof import Proof as Proof
    from sparseda.validation.proofs.proving import prove as prove
    from sparseda.validation.protocol.process import Command as Command
    from sparseda.validation.statements import Statement as Statement
else:
    __getattr__, __dir__, __all__ = exports(
        __name__,
        ["conventions", "peers", "strategies", "theorems"],
        {
            "auditing": ["Cause", "Counterexample", "Report", "audit", "audit_path"],
            "auditing.suite": ["audit_tests"],
            "certificates.verdict": ["Certificate"],
            "oracle": ["assert_optimal", "certify"],
            "proofs.path": ["Knots", "knots"],
            "proofs.proof": ["Proof"],
            "proofs.proving": ["prove"],
            "protocol.process": ["Command"],
            "statements": ["Statement"],
        },
    )
