"""Decides whether the changes that a step makes to outer state permit a proof."""

from collections.abc import Collection, Hashable
from typing import TypeAlias

from hastings import _core
from hastings._tracing.outputs import Outputs
from hastings._tracing.snapshot import Snapshot
from hastings._tracing.watches import Change, freeze_constant

# The owner, the name and the new value of each.
_FrozenChanges: TypeAlias = list[tuple[int, str, Hashable]]


class MutationLog:
    """The changes of one attempt at a proof, other than those to outputs.

    They are an initialisation if every traced path sets the same constants, and the runs on floats leave those values.
    """

    def __init__(self, snapshot: Snapshot, outputs: Outputs, permits_initialization: bool) -> None:
        self._snapshot = snapshot
        self._outputs = outputs
        # Those of the first traced call of the step (True), and of the log density.
        self._first_changes: dict[bool, _FrozenChanges] = {}
        self.names: set[str] = set()
        self.is_initialization = permits_initialization

    def undo_traced_call(self, is_step: bool) -> None:
        """Records and undoes the changes of one call on symbolic scalars."""
        changes = self._snapshot.find_changes(includes_costly=False)
        values = self._record_changes(changes)
        is_constant = values == self._record_changes(changes)
        self._snapshot.undo_changes(changes)
        if _core.is_tracing():
            self.is_initialization &= is_constant and self._first_changes.setdefault(is_step, values) == values

    def record_remaining_changes(self) -> list[Change]:
        """Covers the runs on floats, and the costly watches."""
        changes = self._snapshot.find_changes()
        traced_values = [value for values in self._first_changes.values() for value in values]
        self.is_initialization &= all(value in traced_values for value in self._record_changes(changes))
        return changes

    def has_changed_state(self) -> bool:
        """A new entry of a cache counts, since the step may modify the object in it."""
        return bool(self.names) or any(cache.has_missed for cache in self._snapshot.caches)

    def find_violation(self) -> str | None:
        """Returns the reason why the changes so far prevent a proof, if they do."""
        has_violation = self.names and not self.is_initialization
        return describe_mutation(self.names) if has_violation else self._snapshot.find_unwatched_state()

    def _record_changes(self, changes: list[Change]) -> _FrozenChanges:
        input_changes = [change for change in changes if not self._outputs.is_exempt(change)]
        self.names.update(change.name for change in input_changes)
        return [(change.owner_id, change.name, freeze_constant(change.value)) for change in input_changes]


def describe_mutation(names: Collection[str]) -> str:
    """Names one of the changed variables."""
    return f"the step modifies {min(names)}; if that does not affect later steps, list it in output_only"
