"""Whom a candidate must beat, and which versions wait for the gate."""

from dataclasses import dataclass
from difflib import get_close_matches

from ..errors import BadInput, nearest
from ..tracking import registry, versions
from ..tracking.decisions import DecisionLog
from ..tracking.store import Store
from ..tracking.versions import ResolvedModel

CHAMPION, PRODUCTION = "champion", "production"
STAGES = ("production", "staging", "archived")


@dataclass(frozen=True)
class Rival:
    model: ResolvedModel
    role: str
    """Why it is one, as in "the 'champion'"."""


class Standings:
    """One registered model's versions, aliases and decisions, as they are now."""

    def __init__(self, store: Store, name: str, against: str | int | None, promote: str | None) -> None:
        if isinstance(against, bool) or not isinstance(against or "", str | int) or not isinstance(promote or "", str):
            raise BadInput(
                f"promote names an alias, such as {CHAMPION!r}, and against an alias, a version, a stage or a URI."
            )
        if promote:
            versions.check_alias(promote := registry.spelt_alias(store, promote))
        versions.require_model(store, name)
        self._store, self.name, self._promote = store, name, promote
        self._against = str(against).removeprefix("@") if against else None
        self.aliases = versions.aliases(store, name)
        self._versions = {str(version.version): version for version in registry.all_versions(store, name)}
        self.log = DecisionLog(store, name)
        self.alias = promote or (self._against if self._against in self.aliases else None) or CHAMPION
        self._entries = [e for e in self.log.entries(list(self._versions.values())) if e.alias in (None, self.alias)]

    def rivals(self) -> list[Rival]:
        """The champion first."""
        found = [self._named_rival(self._against)] if self._against else []
        if self._promote in self.aliases:
            found.insert(0, self._holder(self._promote))
        elif not found:
            found = self._champions()
        return [rival for at, rival in enumerate(found) if not any(rival.model.is_same(r.model) for r in found[:at])]

    @property
    def watched(self) -> dict[str, str | None]:
        """The aliases that must not move while the gate runs."""
        names = (self.alias, CHAMPION if self.alias not in self.aliases else None, self._against)
        return {name: self.aliases.get(name) for name in names if name and (name == self.alias or name in self.aliases)}

    def best_earlier_champion(self) -> Rival | None:
        """None once a person has moved the alias: that may be a verdict on the versions before."""
        last = next((entry for entry in reversed(self._entries) if entry.promoted), None)
        if last is None or last.version != self.aliases.get(self.alias) or last.best not in self._versions:
            return None
        return Rival(self._resolved(last.best), f"the best earlier {self.alias!r}")

    def pending(self) -> list[ResolvedModel]:
        newest_rival = max(
            (int(rival.model.version or 0) for rival in self.rivals()[:1] if rival.model.name == self.name), default=0
        )
        pin = registry.model_tags(self._store, self.name).get("bv.test_set")
        # A version that held the alias and does so no longer was rolled back.
        former = {entry.version for entry in self._entries if entry.promoted} | {
            entry.against for entry in self._entries
        }
        last = {entry.version: entry for entry in self._entries if pin in (entry.pinned, entry.test_set)}

        def is_waiting(version: str) -> bool:
            return version not in last or (last[version].outcome == "passed" and self._promote is not None)

        return [
            self._resolved(v) for v in self._versions if int(v) > newest_rival and v not in former and is_waiting(v)
        ]

    def _champions(self) -> list[Rival]:
        """For an alias that does not exist yet, or is mistyped."""
        meant = get_close_matches(self._promote or "", self.aliases, n=1, cutoff=0.8)
        found = [self._holder(alias) for alias in dict.fromkeys((*meant, CHAMPION)) if alias in self.aliases]
        return found or self._in_stage(PRODUCTION) or [self._holder(alias) for alias in sorted(self.aliases)]

    def _named_rival(self, name: str) -> Rival:
        if name in self.aliases:
            return self._holder(name)
        if name.lower() in STAGES and (staged := self._in_stage(name.lower())):
            return staged[0]
        if (number := name.removeprefix("v")) in self._versions:
            return Rival(self._resolved(number), "which was asked for")
        if ":/" in name or name.startswith("m-"):
            return Rival(versions.resolve(self._store, name), "which was asked for")
        hint = (
            nearest(name, self.aliases)
            if self.aliases
            else "It has none yet: leave out --against to gate a first version."
        )
        raise BadInput(f"{self.name!r} has no alias {name!r}, and no such version or stage. {hint}")

    def _holder(self, alias: str) -> Rival:
        return Rival(self._resolved(self.aliases[alias]), f"the {alias!r}")

    def _in_stage(self, stage: str) -> list[Rival]:
        staged = [number for number, version in self._versions.items() if str(version.current_stage).lower() == stage]
        return [Rival(self._resolved(number), f"which is in {stage.capitalize()}") for number in staged[-1:]]

    def _resolved(self, version: str) -> ResolvedModel:
        return versions.of_version(self._store, self._versions[version])
