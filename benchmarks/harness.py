"""Timing and reporting for every benchmark."""

import time


def best_times(*jobs, repeats=3):
    """Return each job's least wall time in seconds, running the jobs in turns."""
    times = [[] for _ in jobs]
    for _ in range(repeats):
        for job, taken in zip(jobs, times, strict=True):
            start = time.perf_counter()
            job()
            taken.append(time.perf_counter() - start)
    return [min(taken) for taken in times]


def header(*columns):
    """Start a Markdown table."""
    print()
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    """Print one line of a Markdown table, with floats to three figures."""
    shown = [f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells]
    print("|", " | ".join(shown), "|", flush=True)
