"""Timing two implementations side by side, and printing the table."""

import importlib.util
import subprocess
import sys
import time


def best(*functions, seconds=0.6):
    """Return the least time of each function. The calls alternate, so all see the same load."""
    counts = []
    for function in functions:
        function()
        start = time.perf_counter()
        function()
        counts.append(max(1, int(0.01 / (time.perf_counter() - start))))
    times, end, rounds = [float("inf")] * len(functions), time.perf_counter() + seconds, 0
    while rounds < 3 or time.perf_counter() < end:
        rounds += 1
        for i, (function, count) in enumerate(zip(functions, counts, strict=True)):
            start = time.perf_counter()
            for _ in range(count):
                function()
            times[i] = min(times[i], (time.perf_counter() - start) / count)
    return times


def cold(statement):
    """Return the time of a statement in a new process, after the imports."""
    script = (
        "import time, sympy, symgeo as sg\n"
        "[getattr(sg, name) for name in sg.__all__]\n"
        "n, k, m = sympy.symbols('n k m', positive=True, integer=True)\n"
        "a, b, c = sympy.symbols('a b c', positive=True)\n"
        f"start = time.perf_counter()\n{statement}\nprint(time.perf_counter() - start)"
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
    print(
        f"| {' | '.join(f'{c:.3g}' if isinstance(c, float) else str(c) for c in cells)} |",
        flush=True,
    )


def race(work, ours, peer, theirs, items=1, their_items=None, target=None):
    """Print microseconds an item for both, and the ratio beside its target."""
    mine, other = best(ours, theirs)
    mine, other = 1e6 * mine / items, 1e6 * other / (their_items or items)
    verdict = "" if target is None else f"{target}{'' if other / mine >= target else ' MISSED'}"
    row(work, mine, peer, other, other / mine, verdict)
