"""A cached property that does not make threads wait for each other.

Before Python 3.12, `functools.cached_property` holds one lock for all the instances of a class. Folds in
different threads would then form their matrices one at a time.
"""

import functools
from typing import Any, TypeVar

Value = TypeVar("Value")


class cached_property(functools.cached_property[Value]):  # It stands in for the standard one.
    """The value is computed on first use, and is from then on an ordinary attribute of the instance."""

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self
        value = self.func(instance)
        vars(instance)[self.func.__name__] = value
        return value
