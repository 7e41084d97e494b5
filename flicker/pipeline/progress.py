"""One progress bar over all the films of a command."""

from __future__ import annotations

import sys
import time
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from tqdm import tqdm

from flicker.errors import FlickerError, printable
from flicker.pictures import PICTURE_SUFFIXES
from flicker.pipeline.job import Outcome
from flicker.video.reader import Film
from flicker.video.selection import Selection

_FORMAT = "{desc} {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
#: A picture weighs as much as a frame, and a film of unknown length as a minute.
_PICTURE_SECONDS, _UNKNOWN_SECONDS = 0.04, 60.0
_RATE_SECONDS, _LOG_SECONDS = 20.0, 30.0


class Progress:
    """Counts seconds of film. Skipped and resumed work moves the bar, but not the rate."""

    def __init__(self, films: Sequence[Path], selection: Selection, *, show: bool) -> None:
        self._lengths = {film: _length(film, selection) if show else 1.0 for film in films}
        self._done = dict.fromkeys(films, 0.0)
        self._finished, self._frames, self._worked = 0, 0, 0.0
        self._recent: deque[tuple[float, int, float]] = deque()
        self._bar = tqdm(
            total=max(sum(self._lengths.values()), 1e-3),
            bar_format=_FORMAT,
            disable=not show,
            leave=False,
            miniters=0,
            delay=0.1,
            mininterval=0.2 if sys.stderr.isatty() else _LOG_SECONDS,
            maxinterval=_LOG_SECONDS,
            dynamic_ncols=True,
        )
        self._bar.last_print_t = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def advance(self, film: Path, seconds: float, frames: int) -> None:
        """A film is done up to `seconds`, after `frames` more were processed."""
        if self._bar.disable:
            return
        gained = min(seconds, self._lengths[film]) - self._done[film]
        self._done[film] += gained
        count = f" ({self._finished + 1}/{len(self._done)})" if len(self._done) > 1 else ""
        self._bar.set_description_str(printable(film.name)[-40:] + count, refresh=False)
        if frames:
            self._measure(frames, gained)
        if self._frames:
            self._bar.update(min(gained, self._bar.total - self._bar.n))
        else:
            self._bar.n = min(self._bar.n + gained, self._bar.total)

    def _measure(self, frames: int, gained: float) -> None:
        now = time.monotonic()
        self._frames, self._worked = self._frames + frames, self._worked + gained
        while len(self._recent) > 1 and self._recent[0][0] < now - _RATE_SECONDS:
            self._recent.popleft()
        self._recent.append((now, self._frames, self._worked))
        then, frames_then, worked_then = self._recent[0]
        if now > then and self._worked > worked_then:
            left = (self._bar.total - self._bar.n) * (now - then) / (self._worked - worked_then)
            rate = (self._frames - frames_then) / (now - then)
            text = f"{tqdm.format_interval(left)} left, {rate:.0f} frames/s"
            self._bar.set_postfix_str(text, refresh=False)

    def finish(self, outcome: Outcome, frames: int = 0) -> None:
        """A film is over, one way or another."""
        self.advance(outcome.film, self._lengths[outcome.film], frames)
        self._finished += 1


def _length(film: Path, selection: Selection) -> float:
    if film.suffix.lower() in PICTURE_SUFFIXES:
        return _PICTURE_SECONDS
    try:
        with Film(film) as opened:
            return selection.span(opened.duration or selection.start + _UNKNOWN_SECONDS)
    except (FlickerError, OSError):
        return 0.0
