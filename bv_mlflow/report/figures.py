"""Plots as files. matplotlib is loaded only when one is drawn, and pyplot's global state is never touched."""

import io
import warnings
from collections.abc import Callable
from typing import Any

DOTS_PER_INCH = 130


def drawing(name: str, result: Any) -> Callable[[], bytes]:
    """A function of `plots`, to be called later."""

    def png() -> bytes:
        from matplotlib import style
        from matplotlib.figure import Figure

        from . import plots

        content = io.BytesIO()
        with style.context("default"), warnings.catch_warnings(action="ignore"):  # glyphs that the font lacks
            figure = Figure(plots.SIZES.get(name, plots.SIZE), dpi=DOTS_PER_INCH, layout="tight")
            getattr(plots, name)(result, figure if name == "regions" else figure.add_subplot())
            figure.savefig(content, format="png", pil_kwargs={"compress_level": 3})
        return content.getvalue()

    return png
