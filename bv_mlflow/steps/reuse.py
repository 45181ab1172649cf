"""Finding what earlier commands left of one model's work, in the store and in this machine's cache."""

from collections.abc import Callable
from functools import partial

from ..compute.cache import Cache
from ..diagnosis.floor import References, references_of
from ..options import AdviceOptions
from ..results.analysis import Analysis
from ..results.formats import ReadFile
from ..results.measurement import Measurement
from ..results.pin import PinInfo
from ..tracking.runs import ANALYSIS_KEY, FLOOR_KEY, MEASUREMENT_KEY, Run, Stored, find_stored, stored_file
from ..tracking.store import Store
from ..tracking.versions import ResolvedModel
from .prepared import Prepared


class EarlierWork:
    def __init__(self, prepared: Prepared, near: Run) -> None:
        self._prepared, self._near = prepared, near
        self._reuse = prepared.options.logging.reuse
        self.cache = Cache(prepared.measurement_key)
        if not self._reuse:
            self.cache.clear()

    def measurement(self) -> Measurement | None:
        return self._stored(MEASUREMENT_KEY, self._prepared.measurement_key, Measurement.read) or Measurement.read(
            self.cache.read
        )

    def analysis(self, advice: AdviceOptions) -> Analysis | None:
        key = self._prepared.analysis_key(advice)
        found = self._stored(ANALYSIS_KEY, key, Analysis.read) or Analysis.read(self.cache.read)
        return found if found and found.key == key else None

    def references(self, peer: Analysis | None) -> References | None:
        key = self._prepared.floor_key
        if peer is None or peer.floor_key != key:
            peer = self._stored(FLOOR_KEY, key, Analysis.read)
        # A frozen part may have seen the test rows, and its bound would then be too low.
        if peer is None or not peer.diagnosis.references or peer.exposure.has_frozen_parts:
            return None
        is_itself = peer.measurement_key == self._prepared.measurement_key
        return references_of(peer.diagnosis, None if is_itself else peer.model.label)

    def keep(self, measurement: Measurement, analysis: Analysis) -> None:
        """Until they are logged."""
        for name, content in (measurement.files() | analysis.files()).items():
            self.cache.write(name, content)

    def _stored(self, tag: str, key: str, read: Callable[[ReadFile], Stored | None]) -> Stored | None:
        hints = [self._prepared.loaded.resolved.tags.get("bv.run_id")]
        return next(find_stored(self._near, tag, key, hints, read), None) if self._reuse else None


def last_measurement(store: Store, model: ResolvedModel, pin: PinInfo) -> Measurement | None:
    """That of a version's last analysis, on whichever training rows, if it was of this version and on this pin."""
    file = partial(stored_file, store, model.tags.get("bv.run_id", ""))
    analysis = Analysis.read(file) if "bv.run_id" in model.tags else None
    is_this_one = analysis and analysis.pin.run_id == pin.run_id and analysis.model.version == model.version
    return Measurement.read(file) if is_this_one else None
