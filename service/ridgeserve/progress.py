"""Telling whoever waits how far a job has come."""

from collections.abc import Callable

# Takes the stage's name and the fraction done, from 0 to 1.
Progress = Callable[[str, float], None]


def silent(stage: str, fraction: float) -> None:
    """For when nobody is watching."""


def within(progress: Progress, start: float, stop: float) -> Progress:
    """The progress of a part that makes up this stretch of the whole."""
    return lambda stage, fraction: progress(stage, start + fraction * (stop - start))


def stepper(progress: Progress, stage: str, expected: float) -> Callable[[float], None]:
    """For work of uncertain length: each call moves on by an amount, ever more slowly once the expected is done."""
    done = 0.0
    progress(stage, 0.0)

    def step(amount: float) -> None:
        nonlocal done
        done += amount / expected
        progress(stage, 0.9 * done if done <= 1 else 1 - 0.1 / done)

    return step
