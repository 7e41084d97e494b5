"""Progress over all the films of a command: a bar on a terminal, and a few lines in a log."""

from __future__ import annotations

import sys
import time
from collections import deque
from collections.abc import Sequence
from typing import Self

from tqdm import tqdm

from flicker.errors import printable
from flicker.pipeline.job import Job, Outcome, Status
from flicker.pipeline.segments import Rows

_FORMAT = "{desc} {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
_RATE_SECONDS = 30.0
#: A log gets a line when this much time has passed and this share of the work is done.
_LOG_SECONDS, _LOG_SHARE = 30.0, 0.05


class Progress:
    """Progress in seconds of film. Skipped and resumed work moves the bar, but not the rate."""

    def __init__(self, jobs: Sequence[Job], show: bool) -> None:
        self._count, self._total = len(jobs), max(sum(job.seconds for job in jobs), 1e-3)
        self._finished, self._finished_seconds, self._frames, self._worked = 0, 0.0, 0, 0.0
        #: The seconds done of the current film, once they are known.
        self._position: float | None = None
        self._recent = deque([(time.monotonic(), 0, 0.0)])
        self._logs, self._logged = show and not sys.stderr.isatty(), (time.monotonic(), 0.0)
        hidden = self._logs or not show
        self._bar = tqdm(
            total=1, bar_format=_FORMAT, disable=hidden, leave=False, delay=0.1, dynamic_ncols=True
        )
        self._bar.miniters, self._bar.dynamic_miniters = 0, False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def advance(self, job: Job, rows: Rows) -> None:
        """Record that a segment of the current film has been stored."""
        first, last = rows.frames["time"][[0, -1]] - job.settings.selection.start
        before, self._position = self._position or first, min(last, job.seconds)
        self._show(job, int(rows.frames["selected"].sum()), max(self._position - before, 0))

    def finish(self, job: Job, outcome: Outcome) -> Outcome:
        """Record that a film is done, skipped or failed. Returns its outcome."""
        unseen = self._position is None and outcome.status is Status.DONE
        self._position, self._finished_seconds = None, self._finished_seconds + job.seconds
        self._show(job, unseen * (outcome.frames - outcome.resumed), unseen * job.seconds)
        self._finished += 1
        return outcome

    def _show(self, job: Job, frames: int, worked: float) -> None:
        now, done = time.monotonic(), self._finished_seconds + (self._position or 0)
        share, pace = min(done / self._total, 1), self._pace(now, frames, worked, done)
        name = printable(job.film.name)[-40:]
        name += f" ({self._finished + 1}/{self._count})" if self._count > 1 else ""
        self._bar.set_description_str(name, refresh=False)
        self._bar.set_postfix_str(pace, refresh=False)
        self._bar.update(share - self._bar.n)
        then, share_then = self._logged
        if self._logs and now > then + _LOG_SECONDS and share >= share_then + _LOG_SHARE:
            print(f"{name} {share:.0%} {pace}".rstrip(), file=sys.stderr, flush=True)
            self._logged = now, share

    def _pace(self, now: float, frames: int, worked: float, done: float) -> str:
        if not self._frames:  # start-up says nothing about the rate
            self._recent[0] = now, frames, self._worked + worked
        self._frames, self._worked = self._frames + frames, self._worked + worked
        while len(self._recent) > 1 and self._recent[1][0] < now - _RATE_SECONDS:
            self._recent.popleft()
        then, frames_then, worked_then = self._recent[0]
        if frames:
            self._recent.append((now, self._frames, self._worked))
        if now <= then or self._worked <= worked_then:
            return ""
        left = max(self._total - done, 0) * (now - then) / (self._worked - worked_then)
        rate = (self._frames - frames_then) / (now - then)
        return f"{tqdm.format_interval(left)} left, {rate:.0f} frames/s"
