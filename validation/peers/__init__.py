"""Adapters for other implementations. Each takes λ and gives coefficients on its peer's own scale."""

from pathlib import Path

from sparseda.core.errors import InputError
from sparseda.core.formulations import formulation
from sparseda.validation.protocol.process import Command

# peer -> formulation -> adapter. A peer's name is also that of its convention, and "-tight" after it
# means a far smaller stopping tolerance than the peer's default.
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
    "tulip": {"dsda": "tulip.R:direct", "sos": "tulip.R:scoring"},
    "sparselda": {"sos": "sparselda.R:default"},
    "msda": {"msda": "msda.R:default"},
}


def adapter(peer: str, name: str, timeout: float = 60.0) -> tuple[Command, str]:
    """The candidate that runs `peer` on the formulation `name`, and the convention to audit it with."""
    name = formulation(name).name
    if (found := PEERS.get(peer, {}).get(name)) is None:
        known = ", ".join(key for key, adapters in PEERS.items() if name in adapters) or "none"
        raise InputError(f"{peer!r} is no peer for {name.upper()}; its peers are: {known}")
    place = str(Path(__file__).with_name(found)) if ".R:" in found else f"{__name__}.{found}"
    return Command(place, timeout), peer.removesuffix("-tight")
