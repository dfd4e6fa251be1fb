"""Decides which of the reachable state is exempt as output only."""

import collections
from collections.abc import Collection

from hastings._tracing.watches import Change

# Stands for the step, the target and the globals of the code that runs.
ROOT_ID = 0


class Outputs:
    """An object is an input if a chain of references from the root reaches it without passing through an output.

    So a monitor that refers to the sampler does not exempt the sampler. `outputs` has objects, and the names of
    variables or attributes.
    """

    def __init__(self, outputs: Collection[object]) -> None:
        self._output_ids = {id(output) for output in outputs if not isinstance(output, str)}
        self._suffixes = tuple(f".{output}" for output in outputs if isinstance(output, str))
        self._input_ids = {ROOT_ID}
        # Those of the objects that are not known to be inputs.
        self._references: dict[int, list[int]] = collections.defaultdict(list)
        # The expressions for the outputs that were reached or changed.
        self.names: set[str] = set()

    def add_reference(self, owner_id: int, name: str, value: object) -> None:
        """Records that the object `owner_id` refers to `value`, which the expression `name` gives."""
        if id(value) in self._output_ids or self._has_output_name(name):
            self.names.add(name)
        elif owner_id not in self._input_ids:
            self._references[owner_id].append(id(value))
        else:
            pending_ids = [id(value)]
            while pending_ids:
                self._input_ids.add(object_id := pending_ids.pop())
                pending_ids += self._references.pop(object_id, ())

    def is_input(self, object_id: int) -> bool:
        """Whether later steps may depend on the object."""
        return object_id in self._input_ids

    def is_exempt(self, change: Change) -> bool:
        """Whether `change` is to an output."""
        if self._has_output_name(change.name):
            self.names.add(change.name)
            return True
        return not self.is_input(change.owner_id)

    def _has_output_name(self, name: str) -> bool:
        return f".{name}".endswith(self._suffixes)
