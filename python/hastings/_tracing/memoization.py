"""Keeps traced values out of the caches of functools.cache and functools.lru_cache."""

import functools
import gc
from typing import Any

from hastings._tracing.watches import contains_traced_value

MEMOIZED_FUNCTION_TYPE = type(functools.cache(len))


class CacheWatch:
    """A new entry is not a change of state, since it does not change the function's results."""

    def __init__(self, function: Any) -> None:
        self._function = function
        self._miss_count: int = function.cache_info().misses
        self.has_missed = False

    def list_entries(self) -> list[object]:
        """Returns the keys and the results. The garbage collector is the only interface to them."""
        table = self._get_table()
        return [*table, *table.values()] if self._is_unbounded() else self._list_referents()

    def remove_traced_entries(self) -> None:
        """A bounded cache can only be cleared as a whole."""
        if self._function.cache_info().misses == self._miss_count:
            return
        self.has_missed = True
        if self._is_unbounded():
            table = self._get_table()
            for key in [key for key, result in table.items() if contains_traced_value((key, result))]:
                del table[key]
        elif contains_traced_value(self._list_referents()):
            self._function.cache_clear()
        self._miss_count = self._function.cache_info().misses

    def _is_unbounded(self) -> bool:
        return self._function.cache_info().maxsize is None

    def _list_referents(self) -> list[object]:
        """A bounded cache refers to each key and result directly, and then to its table."""
        table = self._get_table()
        attributes = vars(self._function)
        return [item for item in gc.get_referents(self._function) if item is not table and item is not attributes]

    def _get_table(self) -> dict[object, object]:
        attributes = vars(self._function)
        return [item for item in gc.get_referents(self._function) if type(item) is dict and item is not attributes][-1]
