"""What a formulation declares about itself, so that generic code never has to guess it or test its name.

A formulation has three independent *witnesses* to its answer: its statement in cvxpy (`reference`), its
fast solver (`fast`) and its certificate. X is the n × p data, K the number of classes, and λ the tuning
parameter.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, ClassVar, Literal

from sparseda.core.errors import InputError
from sparseda.core.pictures import Plane

Witness = Literal["reference", "fast", "validation.certificates", "validation.proofs"]

# Options by name. The type of each value depends on the option.
Options = Mapping[str, Any]

# This stands for no limit on the number of classes.
ANY_CLASSES = 2**31

# Among the words that a flag accepts, this stands for a file with a number for each feature.
FILE = "FILE"


def _unchecked(value: object, n_classes: int, n_features: int) -> object:
    return value


@dataclass(frozen=True)
class Option:
    """One option of a formulation, for its solvers, its certificate, its classifier, its flag and the manual.

    Attributes
    ----------
    default : object
        The value when none is given.
    check : callable
        `check(value, n_classes, n_features)` gives the value as the witnesses use it, or raises `InputError`.
    help : str
        What the option means, for its flag.
    flag : type, tuple of str or None
        The type that the shell reads (`list` for numbers between commas), or the words that it accepts.
        With None there is no flag.
    units : float
        The same problem on cX has the value times c^units.
    fold : float
        The same problem on a share f of the rows has the value times f^fold.
    per : {"feature", "class"} or None
        What the value has one number for, if anything. Such numbers may come with names.
    """

    default: Any
    check: Callable[[Any, int, int], Any] = _unchecked
    help: str = ""
    flag: type | tuple[str, ...] | None = float
    units: float = 0
    fold: float = 0
    per: Literal["feature", "class"] | None = None


@dataclass(frozen=True)
class Formulation:
    """All that generic code knows about a formulation.

    Attributes
    ----------
    name, title : str
        Its abbreviation in lower case, and its name in words.
    family : {"direction", "centroid"}
        On cX a direction method gives coef/c, and a centroid method gives the same coef.
    fold : float or callable
        The same problem on a share f of the rows has λ·f^fold. This may be a function of the options.
    two_class : bool
        Whether it takes only two classes.
    convex : bool
        Whether its problem is convex.
    has_threshold : bool
        Whether, with a singular covariance, it has no solution for small λ.
    options : mapping of str to Option
        What it takes besides the data and λ.
    costly : bool
        Whether its certificate calls a solver, so that audits draw fewer and smaller cases.
    home : str
        The package that holds its page and its witnesses, as `home.fast.name` and so on.
    function : callable or None
        In place of a home, the function that is a user's own statement.
    units : float or None
        The same problem on cX has λ·c^units. By default that is 1 for a direction, and 0 for a centroid.
    sense : {"minimise", "maximise"}
        What its page does with the objective. Solvers and certificates always report a value to be
        minimised, which for a maximum is its negative.
    symbols : tuple of str
        The symbols of `pages/notation.md` that its page uses, and those in their definitions.
    linked_to : str or None
        The formulation to which the theorem on its page links it.
    plane : Plane or None
        Its picture in the plane of two coefficients, if it has one.
    has_score_circle : bool
        Whether it is optimal scoring with free scores θ, which for three classes lie on a circle.
    has_fdr : bool
        Whether its fast solver has `fdr`, the false discovery rate by permutation.
    has_follower : bool
        Whether its fast solver has a `PathFollower`, which keeps its work between stretches of a path.
    has_proof : bool
        Whether it has a file in `validation/proofs`, which finds its exact minimiser.
    has_knots : bool
        Whether that file also gives its `quadratic`, a rational lasso whose whole path can be followed.
    """

    name: str
    title: str
    family: Literal["direction", "centroid"]
    fold: float | Callable[[Options], float] = 0
    two_class: bool = False
    convex: bool = True
    has_threshold: bool = False
    options: Mapping[str, Option] = field(default_factory=dict)
    costly: bool = False
    home: str = "sparseda"
    function: Callable[..., Any] | None = None
    units: float | None = None
    sense: Literal["minimise", "maximise"] = "minimise"
    symbols: tuple[str, ...] = ()
    linked_to: str | None = None
    plane: Plane | None = None
    has_score_circle: bool = False
    has_fdr: bool = False
    has_follower: bool = False
    has_proof: bool = False
    has_knots: bool = False

    # Whether its certificate needs only products with X and columns of X, so that X may stay sparse.
    certifies_sparse: ClassVar[bool] = True

    def witness(self, kind: Witness) -> Any:
        """The module that is this formulation's `reference`, `fast` solver, certificate or proof."""
        return import_module(f"{self.home}.{kind}.{self.name}")

    def coef_shape(self, n_classes: int, n_features: int) -> tuple[int, ...]:
        """The shape of `coef`: one direction, K − 1 directions, or K centroids."""
        if self.two_class:
            return (n_features,)
        n_rows = n_classes if self.family == "centroid" else n_classes - 1
        return (n_rows, n_features)

    @property
    def classes(self) -> tuple[int, int]:
        """The fewest and the most classes that it is for."""
        most = 2 if self.two_class else ANY_CLASSES
        return 2, most

    @property
    def defaults(self) -> dict[str, Any]:
        """Each option's default."""
        return {name: option.default for name, option in self.options.items()}

    def stated_objective(self, minimised: float) -> float:
        """Return the objective as the page states it.

        Parameters
        ----------
        minimised : float
            The value that a solver reports.

        Returns
        -------
        float
            The same, or its negative if the page states a maximum.

        Examples
        --------
        >>> from sparseda import FORMULATIONS
        >>> FORMULATIONS["dalass"].stated_objective(-2.0)
        2.0
        """
        if self.sense == "maximise":
            return 0.0 - minimised  # Plain negation would turn 0 into −0.
        return minimised

    def filled(self, given: Options) -> dict[str, Any]:
        """Return the given options, and the defaults of the rest.

        Parameters
        ----------
        given : mapping
            Some options, by name.

        Returns
        -------
        dict
            Every option.

        Raises
        ------
        InputError
            If the formulation has no such option.

        Examples
        --------
        >>> from sparseda import FORMULATIONS
        >>> FORMULATIONS["dsda"].filled({"ridge": 1.0})
        {'weights': None, 'ridge': 1.0}
        """
        unknown = sorted(set(given) - set(self.options))
        if unknown:
            known = ", ".join(self.options) or "none"
            raise InputError(f"{self.name.upper()} has no option {unknown[0]!r}; its options are: {known}")
        return {**self.defaults, **given}

    def may_lack_solution(self, given: Options) -> bool:
        """Say whether a small λ can have no solution. With a ridge there always is one.

        Parameters
        ----------
        given : mapping
            Some options, by name.

        Returns
        -------
        bool
            Whether there can be a threshold at these options.

        Examples
        --------
        >>> from sparseda import FORMULATIONS
        >>> FORMULATIONS["lpd"].may_lack_solution({"ridge": 0.1})
        False
        """
        return self.has_threshold and not given.get("ridge")

    def checked(self, given: Options, n_classes: int, n_features: int) -> dict[str, Any]:
        """Check the options against the shape of the data.

        Parameters
        ----------
        given : mapping
            Some options, by name.
        n_classes, n_features : int
            K and p.

        Returns
        -------
        dict
            Every option, as its `check` gives it.

        Raises
        ------
        InputError
            If an option is unknown, or its value cannot be used.

        Examples
        --------
        >>> from sparseda import FORMULATIONS
        >>> FORMULATIONS["pam"].checked({}, 3, 10)
        {'threshold_scale': array([1., 1., 1.])}
        """
        return {
            name: self.options[name].check(value, n_classes, n_features)
            for name, value in self.filled(given).items()
        }

    def in_fold(self, given: Options, share: float) -> tuple[float, dict[str, Any]]:
        """Pose the same problem on some of the rows.

        Parameters
        ----------
        given : mapping
            Some options, by name.
        share : float
            Their number over n.

        Returns
        -------
        factor : float
            What λ is multiplied by.
        options : dict
            Every option, scaled.

        Examples
        --------
        >>> from sparseda import FORMULATIONS
        >>> FORMULATIONS["dsda"].in_fold({"ridge": 4.0}, 0.5)
        (0.5, {'weights': None, 'ridge': 2.0})
        """
        exponent = self.fold(self.filled(given)) if callable(self.fold) else self.fold
        factors = {name: share**option.fold for name, option in self.options.items()}
        return share**exponent, self._scaled(given, factors)

    def in_units(self, given: Options, c: float) -> tuple[float, dict[str, Any]]:
        """Pose the same problem on cX.

        Parameters
        ----------
        given : mapping
            Some options, by name.
        c : float
            The factor on every value of X.

        Returns
        -------
        factor : float
            What λ is multiplied by.
        options : dict
            Every option, scaled.

        Examples
        --------
        >>> from sparseda import FORMULATIONS
        >>> FORMULATIONS["dsda"].in_units({"ridge": 1.0}, 3.0)
        (3.0, {'weights': None, 'ridge': 9.0})
        """
        exponent = self.units
        if exponent is None:
            exponent = 1 if self.family == "direction" else 0
        factors = {name: c**option.units for name, option in self.options.items()}
        return c**exponent, self._scaled(given, factors)

    def _scaled(self, given: Options, factors: Mapping[str, float]) -> dict[str, Any]:
        """Every option times its factor. One with factor 1 is left alone, as it need not be a number."""
        options = self.filled(given)
        for name, factor in factors.items():
            if factor != 1 and options[name] is not None:
                options[name] = options[name] * factor
        return options
