"""Time hailmap and its peers on the same work, check that they agree, and print Markdown tables.

A city is `tiny`, `small` or the path of real traces. A stage that fails, or whose results disagree,
does not stop the others, but the exit status is then 1.
"""

import argparse
import sys
import time
import traceback
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from processes import MOST_RUNS, process
from stages import HEADS, HERE, Race

STAGES = [stage for stage in HEADS if stage != "tuning"]
CHECK_STAGES = ["trips", "scoring"]
"""All that is run on a generated city that follows another."""


def run_stage(race, stage):
    """Print a stage's table a row at a time, and say whether it ran to its end."""
    began, columns = time.perf_counter(), HEADS[stage].count("|") + 1
    print(f"\n| {HEADS[stage]} |\n|{'---|' * columns}", flush=True)
    try:
        for row in getattr(race, stage)():
            print(f"| {' | '.join(map(str, row))} |", flush=True)
    except Exception:
        traceback.print_exc()
        return False
    finally:
        print(f"\n<!-- {stage}: {time.perf_counter() - began:.0f} s -->", flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cities", nargs="+")
    parser.add_argument("--peers", help="the peers' Python; without it, only hailmap runs")
    parser.add_argument("--runs", type=int, default=MOST_RUNS, help="the most runs of a command")
    parser.add_argument("--stages", nargs="+", choices=list(HEADS))
    parser.add_argument("--device", default="cpu", choices=("cpu", "gpu"), help="for training")
    parser.add_argument("--keep", help="a folder that keeps the prepared inputs for the next run")
    options, failed = parser.parse_args(), []
    with ExitStack() as stack:
        root = options.keep or stack.enter_context(TemporaryDirectory())
        for number, name in enumerate(options.cities):
            folder = Path(root, Path(name).name)
            print(f"\n## {folder.name}", flush=True)
            if not (folder / "city.npz").exists():
                folder.mkdir(parents=True, exist_ok=True)
                process(sys.executable, HERE / "cities.py", name, folder)
            out = Path(stack.enter_context(TemporaryDirectory()))
            race = Race(folder, out, options.peers, options.device, options.runs)
            for stage in options.stages or (CHECK_STAGES if number and name == "small" else STAGES):
                race.agreed = True
                if not (run_stage(race, stage) and race.agreed):
                    failed.append(f"{stage} on {folder.name}")
    sys.exit(f"Failed or disagreed: {', '.join(failed)}." if failed else 0)


if __name__ == "__main__":
    main()
