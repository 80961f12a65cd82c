import argparse
import os
import platform
import sys
import time

from bench import (
    claiming,
    console,
    everyday,
    importing,
    latency,
    listing,
    moving,
    recovery,
    scale,
    upgrading,
)
from bench.grouping import scoring
from bench.harness import show, stolen_seconds

BENCHMARKS = {
    "peers": (recovery.beside_peers, "Dead to handled, on PostgreSQL"),
    "guard": (recovery.guard, "Dead to handled, with the guard and without"),
    "causes": (recovery.causes, "Dead to handled, by the number of causes"),
    "mixed": (recovery.mixed, "Dead to handled, in a mixed incident"),
    "moving": (moving.run, "Moving alone"),
    "scale": (scale.run, "At 10,000 dead letters; at ten million"),
    "listing": (listing.run, "Long lists"),
    "everyday": (everyday.run, "Everyday calls: the last release; today"),
    "upgrading": (upgrading.run, "Upgrading a million dead letters"),
    "claiming": (claiming.run, "Claims beside idle data"),
    "live": (latency.beside_a_redrive, "Live work during a redrive of a million"),
    "crowd": (latency.beside_a_crowd, "A call beside many open ones"),
    "console": (console.run, "The console at a million dead letters"),
    "grouping": (scoring.run, "Errors of real libraries, grouped by cause"),
    "importing": (importing.run, "Importing a file, beside the last release"),
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of: {', '.join(BENCHMARKS)}")
    parser.add_argument("--runs", type=int, default=3, help="how many to take the median of")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in BENCHMARKS]:
        parser.error(f"there is no benchmark called {unknown[0]}")
    names = arguments.names or list(BENCHMARKS)
    if names != ["grouping"] and not os.environ.get("REDRIVE_TEST_POSTGRES_URL"):
        sys.exit("Set REDRIVE_TEST_POSTGRES_URL to a PostgreSQL where you are a superuser.")
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    for name in names:
        run, title = BENCHMARKS[name]
        print(f"{title}:", flush=True)
        began, stolen = time.monotonic(), stolen_seconds()
        run(arguments.runs)
        share = (stolen_seconds() - stolen) / (time.monotonic() - began) / os.cpu_count()
        show("CPU time that the hypervisor gave to others", f"{share:.0%}")


if __name__ == "__main__":
    main()
