"""What a CI pipeline reads after a gate."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..errors import Error
from ..results.analysis import Analysis
from .pages import pages

NONE_WAITING = "No version is waiting for the gate."


def write_reports(gated: Sequence[Analysis], folder: Path) -> None:
    """A page for each version, and one Markdown summary with the newest first."""
    summaries = []
    for analysis in reversed(gated):
        files = pages(analysis, "summary.md")
        (folder / f"v{analysis.model.version}.html").write_bytes(files["report.html"])
        summaries.append(files["summary.md"] + f"\n[Open the report in MLflow]({analysis.url})\n".encode())
    (folder / "summary.md").write_bytes(b"\n".join(summaries) or f"{NONE_WAITING}\n".encode())


def pending_summary(model: str, gated: Sequence[Analysis], failure: Error | None) -> dict[str, Any]:
    decided = [(analysis.model.version, analysis.gate) for analysis in gated if analysis.gate]
    outcomes = [gate.outcome for _, gate in decided]
    worst = next((outcome for outcome in ("rejected", "could not judge") if outcome in outcomes), "passed")
    return {
        "model": model,
        "passed": worst == "passed" and failure is None,
        "outcome": worst,
        "decision": outcomes[-1] if outcomes else None,
        "promoted_version": next((version for version, gate in reversed(decided) if gate.promoted), None),
        "gated": [analysis.summary() for analysis in gated],
    } | ({"error": str(failure), "exit_code": failure.exit_code} if failure else {})
