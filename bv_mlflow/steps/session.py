"""What one command holds open. Importing this is quick, so that a model's libraries can load beside the driver's."""

from __future__ import annotations

from contextlib import ExitStack, closing
from functools import cached_property
from typing import TYPE_CHECKING

from ..compute.launchers import Launchers
from ..compute.progress import Progress
from ..options import Options

if TYPE_CHECKING:
    from ..compute.resources import Resources
    from ..tracking.store import Store


class Session(ExitStack):
    def __init__(self, options: Options, uri: str | None = None, create: bool = False) -> None:
        """Without a URI, MLflow's own settings choose the store. `create` allows a new SQLite file."""
        super().__init__()
        self.options, self._uri, self._create = options, uri, create
        self.launchers = self.enter_context(closing(Launchers(Progress(options.compute.progress).say)))

    @cached_property
    def store(self) -> Store:
        from ..tracking.store import connect

        return self.enter_context(connect(self._uri, self._create))

    @cached_property
    def resources(self) -> Resources:
        from ..compute.resources import Resources

        return self.enter_context(Resources(self.options.compute))
