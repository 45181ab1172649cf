"""Progress with time left, on standard error. Work is counted in rows fitted."""

import sys
import time
from collections import deque
from typing import Any

LINE_EVERY_SECONDS = 2
RECENT_FITS = 24


class Progress:
    """A bar on a terminal; elsewhere, if asked for, a line now and then."""

    def __init__(self, shown: bool | None) -> None:
        self.stage = "Refitting"
        self.fits = self.rows_done = self.rows_expected = 0
        self._shown = sys.stderr.isatty() if shown is None else shown
        self._last_line = time.monotonic()
        self._recent: deque[tuple[float, int]] = deque(maxlen=RECENT_FITS)
        self._bar: Any = None

    @property
    def rows_left(self) -> int:
        return max(self.rows_expected - self.rows_done, 0)

    def say(self, line: str) -> None:
        if self._shown:
            print(line, file=sys.stderr, flush=True)

    def expect(self, stage: str, rows: int) -> None:
        """Announce all the work that is still to come."""
        self.stage, self.rows_expected = stage, self.rows_done + rows

    def advance(self, rows: int) -> None:
        self.fits += 1
        self.rows_done += rows
        if not self._shown:
            return
        now = time.monotonic()
        self._recent.append((now, self.rows_done))
        then, rows_then = self._recent[0]
        text = f"{self.stage}: refit {self.fits} done"
        if len(self._recent) < 3:  # the first may have waited for Ray to start
            self._last_line = now
        else:
            text += f", about {(now - then) * self.rows_left / (self.rows_done - rows_then):.0f} s left"
        if sys.stderr.isatty():
            self._draw(text)
        elif now - self._last_line >= LINE_EVERY_SECONDS:
            self._last_line = now
            print(text, file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()

    def _draw(self, text: str) -> None:
        if self._bar is None:
            from rich import console, progress

            columns = progress.BarColumn(), progress.TextColumn("{task.description}", markup=False)
            self._bar = progress.Progress(
                *columns, console=console.Console(stderr=True), transient=True, redirect_stdout=False
            )
            self._bar.add_task(text)
            self._bar.start()
        self._bar.update(0, description=text, completed=self.rows_done, total=self.rows_done + self.rows_left)
