"""The versions of the stored formats, and the files that records share.

Every field that a later version adds has a default, so that an earlier record opens unchanged.
"""

import io
import json
from collections.abc import Callable
from typing import Any

import pandas as pd

from ..errors import BadInput

RESULT_FORMAT = 2
"""2 added the measurement's own files, and what a remedy needs to be rebuilt."""
PER_CASE = {"decomposition": "per_case.parquet", "disjoint": "per_case_disjoint.parquet"}

ReadFile = Callable[[str], bytes | None]


def read_json(content: bytes) -> dict[str, Any]:
    stored = json.loads(content)
    if stored["format_version"] > RESULT_FORMAT:
        raise BadInput("This result was stored by a newer bv-mlflow. Upgrade to read it.")
    return stored


def per_case_files(holder: Any, prefix: str = "") -> dict[str, bytes]:
    """The tables of a record's decompositions, which are too long for JSON."""
    decompositions = {name: getattr(holder, attribute) for attribute, name in PER_CASE.items()}
    return {prefix + name: result.per_case.to_parquet() for name, result in decompositions.items() if result}


def add_per_case(stored: dict[str, Any], file: ReadFile, prefix: str = "") -> bool:
    """Puts those tables back. False if one is missing."""
    for attribute, name in PER_CASE.items():
        if stored[attribute]:
            if (table := file(prefix + name)) is None:
                return False
            stored[attribute]["per_case"] = pd.read_parquet(io.BytesIO(table))
    return True
