"""Times `serve` until it listens, each client command from start to exit, and each command's --help.

Exits with 1 if the median of any but `serve` is 0.4 s or more.
"""

import resource
import subprocess
import sys
from pathlib import Path
from statistics import median
from time import perf_counter

from load import print_headings, print_row
from served import cases, parser, served

from altquery.cli.main import altquery

LONGEST = 0.4
CLIENT_COMMANDS = ("search", "expand", "suggest", "classify")


def timed(arguments):
    """Seconds on the clock, and of CPU, which a busy machine disturbs less."""
    start, before = perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        [Path(sys.executable).with_name("altquery"), *arguments], stdout=subprocess.DEVNULL, check=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return perf_counter() - start, sum(after[:2]) - sum(before[:2])


def row(name, arguments, runs):
    timed(arguments)  # leaves the byte code compiled
    clock, cpu = zip(*(timed(arguments) for _ in range(runs)), strict=True)
    print_row(f"`{name}`", *(f"{each:.2f}" for each in (median(clock), max(clock), median(cpu))))
    return median(clock)


def main():
    options = parser(__doc__)
    options.add_argument("--runs", type=int, default=7, help="of each command")
    args = options.parse_args()
    _, query = cases(args)[0]
    start = perf_counter()
    with served(args) as running:
        ready = perf_counter() - start
        print(f"`serve` listens after {ready:.1f} s, with a peak of {running.peak_megabytes():.0f} MB.\n")
        print_headings("Command", "Median, s", "Slowest, s", "Median CPU, s")
        medians = [
            row(name, [name, "--server", running.address, "--", query], args.runs) for name in CLIENT_COMMANDS
        ]
    for arguments in (["--help"], *([name, "--help"] for name in sorted(altquery.commands))):
        medians.append(row(" ".join(arguments), arguments, args.runs))
    sys.exit(0 if max(medians) < LONGEST else 1)


if __name__ == "__main__":
    main()
