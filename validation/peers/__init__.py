"""Adapters that let an audit run other packages, which we call peers.

An adapter takes λ and gives coefficients on its peer's own scale. A convention converts those to the papers'.
"""

from pathlib import Path
from typing import Any

from sparseda.core.errors import InputError
from sparseda.core.formulations import Name, formulation
from sparseda.validation.protocol.process import Command

# For each peer and formulation, the adapter: "module:function" or "file.R:function" in this folder.
# A peer's name is also that of its convention. "-tight" after it means a far smaller stopping tolerance than
# the peer's default.
PEERS = {
    "sklearn": {"dsda": "sklearn:default", "pam": "sklearn:centroids", "mgsda": "sklearn:grouped"},
    "sklearn-tight": {"dsda": "sklearn:tight", "mgsda": "sklearn:grouped_tight"},
    "celer": {"dsda": "celer:default"},
    "celer-tight": {"dsda": "celer:tight"},
    "skglm": {"dsda": "skglm:default"},
    "skglm-tight": {"dsda": "skglm:tight"},
    "glmnet": {"dsda": "glmnet.R:default", "mgsda": "glmnet.R:grouped"},
    "glmnet-tight": {"dsda": "glmnet.R:tight", "mgsda": "glmnet.R:grouped_tight"},
    "pamr": {"pam": "pamr.R:default"},
    "tulip": {
        "dsda": "tulip.R:direct",
        "sos": "tulip.R:scoring",
        "fsda": "tulip.R:normalised",
        "msda": "tulip.R:multiclass",
    },
    "sparselda": {"sos": "sparselda.R:default"},
    "msda": {"msda": "msda.R:default"},
    "accsda": {"sos": "accsda.R:default"},
    "mgsda": {"mgsda": "mgsda.R:default"},
    "penalizedlda": {"plda": "penalizedlda.R:default"},
}

# What an audit must be told of a peer, which `--peer` supplies unless a flag says otherwise.
OPTIONS: dict[str, dict[str, Any]] = {
    "accsda": {"ridge": 0.1},
    "mgsda": {"standardize": True},
    "penalizedlda": {"rounds": 20},
}


def adapter(peer: str, name: Name, timeout: float = 60.0) -> tuple[Command, str]:
    """A candidate that runs another package, and the convention to audit it with.

    Parameters
    ----------
    peer : str
        One of `PEERS`, such as "glmnet". The package must be installed by the time that the audit runs.
        Pass the audit its `OPTIONS` too, if it has any.
    name : str
        The formulation that it is to solve.
    timeout : float, default=60.0
        The seconds allowed for one call.

    Returns
    -------
    command : Command
        The candidate, for use in a `with` block.
    convention : str
        The name of the peer's scale for λ and the coefficients.

    Raises
    ------
    InputError
        If `peer` has no adapter for this formulation.

    Examples
    --------
    >>> from sparseda import validation
    >>> command, convention = validation.peers.adapter("sklearn-tight", "dsda")
    >>> with command:
    ...     report = validation.audit("dsda", command, convention=convention, families=["balanced"], cases=1)
    >>> convention, report.verdict
    ('sklearn', 'passed')
    """
    key = formulation(name).name
    suitable = [each for each, adapters in PEERS.items() if key in adapters]
    if peer not in suitable:
        known = ", ".join(suitable) or "none"
        raise InputError(f"{peer!r} is no peer for {key.upper()}; its peers are: {known}")

    function = PEERS[peer][key]
    is_in_r = ".R:" in function
    place = str(Path(__file__).with_name(function)) if is_in_r else f"{__name__}.{function}"
    return Command(place, timeout), peer.removesuffix("-tight")
