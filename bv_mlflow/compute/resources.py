"""What the models of one command share, and what is ended after it."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from ..models.messages import FitData
from ..options import ComputeOptions
from .autolog import no_autolog
from .cache import Cache
from .model import Model
from .placement import Placement
from .pool import Pool
from .progress import Progress
from .ray_access import RayAccess


class Resources(ExitStack):
    def __init__(self, options: ComputeOptions) -> None:
        super().__init__()
        self._options = options
        self._ray, self._progress = RayAccess(options), Progress(options.progress)
        self.enter_context(no_autolog())
        self.callback(self._ray.close)
        self.callback(self._progress.close)

    @contextmanager
    def pool(self, model: Model, data: FitData, cache: Cache | None, time_budget: float | None) -> Iterator[Pool]:
        with closing(Placement(model, data, self._options, self._ray)) as placement:
            yield Pool(model.label, placement, self._progress, cache, time_budget)
