"""Keeping MLflow's autolog away from refits in the caller's process."""

import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any


def no_autolog() -> AbstractContextManager[Any]:
    """Looks MLflow up and never imports it. Its switch is not re-entrant, so one that is off is left alone."""
    autologging = sys.modules.get("mlflow.utils.autologging_utils")
    if autologging is None or autologging._AUTOLOGGING_GLOBALLY_DISABLED:
        return nullcontext()
    return autologging.disable_autologging()
