"""Timing utilities for the Python benchmarks."""

import statistics
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path


def time_command(command: list[str], runs: int, directory: Path, outputs: Sequence[Path] = ()) -> float:
    """Return the median wall time of `command` in seconds. `outputs` are removed after each run."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        subprocess.run(command, check=True, cwd=directory, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
        for output in outputs:
            output.unlink()
    return statistics.median(times)
