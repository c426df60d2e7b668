"""Timing two implementations side by side, and printing the table."""

import importlib.util
import subprocess
import sys
import time
import tracemalloc


def best(*functions, seconds=0.6, repeats=3):
    """Return the least CPU time of each function. Calls alternate, so all see the same load."""
    counts = []
    for function in functions:
        function()
        start = time.process_time()
        function()
        counts.append(max(1, int(0.01 / (time.process_time() - start))))
    times, end, rounds = [float("inf")] * len(functions), time.perf_counter() + seconds, 0
    while rounds < repeats or time.perf_counter() < end:
        rounds += 1
        for i, (function, count) in enumerate(zip(functions, counts, strict=True)):
            start = time.process_time()
            for _ in range(count):
                function()
            times[i] = min(times[i], (time.process_time() - start) / count)
    return times


def peak(function):
    """Return the most memory, in MB, that a call holds at once."""
    tracemalloc.start()
    function()
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return most / 1e6


def cold(statement, setup="", patience=600):
    """Return the CPU time of a statement in a new process, after the imports and the setup."""
    script = (
        "import gc, time, sympy, symgeo as sg\n"
        "[getattr(sg, name) for name in sg.__all__]\n"
        "n, k, m = sympy.symbols('n k m', positive=True, integer=True)\n"
        "a, b, c = sympy.symbols('a b c', positive=True)\n"
        f"{setup}\nimport signal; signal.setitimer(signal.ITIMER_PROF, {patience})\n"
        "gc.collect()\n"  # Or a collection that the imports have earned may fall in the timing.
        f"start = time.process_time()\n{statement}\nprint(time.process_time() - start)"
    )
    return float(subprocess.check_output([sys.executable, "-c", script]))


def installed(module):
    """Say whether a peer can be imported, and say so aloud if not."""
    if found := importlib.util.find_spec(module) is not None:
        return found
    print(f"({module} is not installed, so its rows are left out)")
    return found


def heading(title, *columns):
    print(f"\n## {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")


def row(*cells):
    shown = (f"{float(f'{c:.3g}'):g}" if isinstance(c, float) else str(c) for c in cells)
    print(f"| {' | '.join(shown)} |", flush=True)


def race(work, ours, peer, theirs, items=1, their_items=None, target=None):
    """Print microseconds an item for both, and the ratio beside its target."""
    mine, other = best(ours, theirs)
    mine, other = 1e6 * mine / items, 1e6 * other / (their_items or items)
    verdict = "" if target is None else f"{target}{'' if other / mine >= target else ' MISSED'}"
    row(work, mine, peer, other, other / mine, verdict)


def sweep(title, sizes, calls):
    """Print µs an item at each size, and the peak memory at the last. ``calls(n)`` is the work."""
    heading(f"{title}, µs an item", "work", *map(str, sizes), "MB at the last")
    table = list(map(calls, sizes))
    for work in table[0]:
        times = (best(x[work], seconds=0.1, repeats=1)[0] for x in table)
        row(work, *(1e6 * t / n for t, n in zip(times, sizes, strict=True)), peak(table[-1][work]))
