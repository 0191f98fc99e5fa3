"""Runs one entrant of one job, in a process of its own."""

import ctypes
import json
import re
import sys
import time
import warnings
from pathlib import Path

import numpy as np

from bench.job import TimedElsewhere
from bench.jobs import JOBS

BUDGET_SECONDS = 1.5
SLOW_SECONDS = 4
SEEDED_RUNS = 8


def _status_megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def measure(job_name: str, entrant: str) -> dict[str, float]:
    job = JOBS[job_name]
    data = job.load()
    run = job.entrants[entrant](data)
    # Freed memory that the allocator still holds would otherwise hide what the run needs.
    ctypes.CDLL(None).malloc_trim(0)
    # Writing 5 resets the kernel's record of the peak, so that loading the data does not count.
    Path("/proc/self/clear_refs").write_text("5")
    before = _status_megabytes("VmRSS")
    times, outputs, memory = [], [], None
    while _needs_more(times, job.seeded):
        np.random.seed(len(times))  # noqa: NPY002
        start = time.perf_counter()
        output = run()
        times.append(time.perf_counter() - start)
        if isinstance(output, TimedElsewhere):
            times[-1], output, memory = output.seconds, output.output, float("nan")
        memory = _status_megabytes("VmHWM") - before if memory is None else memory
        outputs = [*outputs, output] if job.seeded else [output]
    # The first run also pays for starting threads and loading libraries.
    first = 1 if len(times) > 1 else 0
    return {
        "seconds": float(np.mean(times[first:]) if job.seeded else np.median(times[first:])),
        "megabytes": memory,
        "quality": float(np.mean([job.quality(data, output) for output in outputs[-SEEDED_RUNS:]])),
    }


def _needs_more(times: list[float], seeded: bool) -> bool:
    if seeded:
        return len(times) <= SEEDED_RUNS and sum(times) < 4 * SLOW_SECONDS
    return sum(times) < BUDGET_SECONDS or (len(times) < 4 and sum(times) < SLOW_SECONDS)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(measure(*sys.argv[1:])))
