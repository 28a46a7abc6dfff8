"""Sparse discriminant analysis whose answers can be proved right.

Each name is imported when it is first used. Editors and type checkers read the same names from the
imports below, which never run.
"""

from typing import TYPE_CHECKING

from sparseda.core.formulations import FORMULATIONS as FORMULATIONS
from sparseda.core.lazy import exports

__version__ = "0.5.0"

if TYPE_CHECKING:
    from sparseda import classifiers as classifiers
    from sparseda import fast as fast
    from sparseda import io as io
    from sparseda import plots as plots
    from sparseda import reference as reference
    from sparseda import validation as validation
    from sparseda.classifiers import AHP as AHP
    from sparseda.classifiers import ALP as ALP
    from sparseda.classifiers import CPM as CPM
    from sparseda.classifiers import DALASS as DALASS
    from sparseda.classifiers import DSDA as DSDA
    from sparseda.classifiers import FAIR as FAIR
    from sparseda.classifiers import FSDA as FSDA
    from sparseda.classifiers import LPD as LPD
    from sparseda.classifiers import MGSDA as MGSDA
    from sparseda.classifiers import MSDA as MSDA
    from sparseda.classifiers import PAM as PAM
    from sparseda.classifiers import PLDA as PLDA
    from sparseda.classifiers import ROAD as ROAD
    from sparseda.classifiers import SOS as SOS
    from sparseda.classifiers import TLDA as TLDA
    from sparseda.classifiers import Log2 as Log2
    from sparseda.classifiers import assess as assess
    from sparseda.classifiers import load_model as load_model
    from sparseda.classifiers import save_model as save_model
    from sparseda.core.errors import CohortWarning as CohortWarning
    from sparseda.core.errors import InfeasibleError as InfeasibleError
    from sparseda.core.errors import InputError as InputError
    from sparseda.core.errors import NoSolutionError as NoSolutionError
    from sparseda.core.errors import NotUniqueError as NotUniqueError
    from sparseda.core.errors import SolverError as SolverError
    from sparseda.core.errors import UnboundedError as UnboundedError
    from sparseda.core.solution import Path as Path
    from sparseda.core.solution import Solution as Solution
    from sparseda.pathways import Pathway as Pathway
    from sparseda.pathways import pathway_test as pathway_test
else:
    __getattr__, __dir__, __all__ = exports(
        __name__,
        submodules=["classifiers", "fast", "io", "plots", "reference", "validation"],
        names={
            "classifiers": [
                *map(str.upper, FORMULATIONS),
                "CPM",
                "Log2",
                "assess",
                "load_model",
                "save_model",
            ],
            "core.errors": [
                "CohortWarning",
                "InfeasibleError",
                "InputError",
                "NoSolutionError",
                "NotUniqueError",
                "SolverError",
                "UnboundedError",
            ],
            "core.solution": ["Path", "Solution"],
            "pathways": ["Pathway", "pathway_test"],
        },
    )
