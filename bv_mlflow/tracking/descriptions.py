"""Our paragraphs in a description that people write in too. Not one word of theirs is ever lost.

A paragraph ends in a link that holds its kind, its length and its checksum. One that someone has edited no longer
matches those, and so counts as theirs.
"""

import re
import zlib
from typing import Literal

Kind = Literal["analysis", "gate", "origin"]
LONGEST = 5000
"""What Postgres holds of a version's description."""


def with_paragraph(description: str | None, kind: Kind, markdown: str, link: str) -> str:
    """Replaces that of the same kind. A new decision comes first, since MLflow's table shows only the start."""
    before, after = _around(description or "", kind)
    for text in (markdown, markdown.partition(". ")[0].rstrip(".") + "."):
        signed = f"{text} [Open the report]({link}"
        whole = f"{before}{signed}&bv={kind}-{len(signed)}-{zlib.crc32(signed.encode()):x}){after}"
        if len(whole) <= LONGEST:
            return whole
    return (before + after).strip()


def _around(description: str, kind: Kind) -> tuple[str, str]:
    for end in re.finditer(rf"&bv={kind}-(\d+)-([0-9a-f]+)\)", description):
        start = max(end.start() - int(end[1]), 0)
        if f"{zlib.crc32(description[start : end.start()].encode()):x}" == end[2]:
            return description[:start], description[end.end() :]
    if not description.strip():
        return "", ""
    return ("", f"\n\n{description}") if kind == "gate" else (f"{description.rstrip()}\n\n", "")
