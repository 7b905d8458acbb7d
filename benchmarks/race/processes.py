"""Timing whole processes."""

import os
import subprocess
import time
from statistics import median
from typing import NamedTuple

REPEAT_S, MOST_RUNS = 8, 9
"""A command that is quicker than so many seconds runs at least thrice, and more while that fits."""


class Run(NamedTuple):
    output: str
    seconds: float
    gib: float


def process(*command, allowed=(0,), environment=None):
    """Run a command once, and measure its time and peak memory."""
    words, began = list(map(str, command)), time.perf_counter()
    environment = os.environ | (environment or {})
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env=environment) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if (code := os.waitstatus_to_exitcode(status)) not in allowed:
        raise subprocess.CalledProcessError(code, words)
    return Run(output, time.perf_counter() - began, usage.ru_maxrss / 2**20)


def in_turn(commands, most_runs=MOST_RUNS):
    """The median run of each command. They take turns, so that a slow minute is slow for all."""
    runs = [[process(*command)] for command in commands]
    for turn in range(1, most_runs):
        for command, done in zip(commands, runs, strict=True):
            if done[0].seconds < REPEAT_S and (turn < 3 or turn * done[0].seconds < REPEAT_S):
                done.append(process(*command))
    return [
        Run(done[0].output, median(run.seconds for run in done), median(run.gib for run in done))
        for done in runs
    ]
