"""The stages of the race. Each yields the rows of one table."""

import json
import sys
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
import tuning
from processes import in_turn, process

HERE = Path(__file__).parent
HAILMAP = sys.executable, "-m", "hailmap"
HEADS = {
    "trips": "CSV to trips | time | memory | times our time | pick-ups | ours in its | its in ours",
    "training": "training | rate | batch | epochs | loss | time | times our time",
    "scoring": "scoring one cab's areas | median | times our time | logits differ by",
    "answers": "answering | time",
    "commands": "command | time | memory",
    "service": "the service | result",
    "tenfold": "ten times the city | time | memory",
    "tuning": "the entry for `TUNED`",
}
SHARED_TRIPS, LOGIT_SLACK = 0.8, 0.01
"""Results agree if each side has this share of the other's pick-ups, or logits this close."""
TRIAL = "--start", "2030-01-07", "--days", 28
"""With a length given, a history that is too short to size a trial still gets a plan."""
NO_CACHE = {"JAX_ENABLE_COMPILATION_CACHE": "false"}


def seconds_and_gib(run):
    return f"{run.seconds:.1f} s", f"{run.gib:.2f} GiB"


class Race:
    """`folder` holds the inputs. A model in it is built anew before its first use."""

    def __init__(self, folder, out, peers, device, runs):
        self.folder, self.out, self.peers = folder, out, peers
        self.device, self.runs, self.agreed = device, runs, True
        self.networks = ["hailmap", *(("torch-rechub", "DeepCTR-Torch") if peers else ())]

    def script(self, side, stage, *options):
        """The command for a stage of `ours.py` or `peers.py`."""
        if side == "hailmap":
            return sys.executable, HERE / "ours.py", stage, self.folder, *options
        peer = [side] if side in self.networks else []
        return self.peers, HERE / "peers.py", stage, self.folder, *peer, *options

    def figures(self, side, stage, *options, environment=None):
        run = process(*self.script(side, stage, *options), environment=environment)
        return json.loads(run.output.splitlines()[-1])

    def checked(self, text, agreed):
        self.agreed &= bool(agreed)
        return text if agreed else f"{text}: DISAGREES"

    @cached_property
    def built(self):
        """The model of all days, and the run that built it."""
        model = self.folder / "model.hailmap"
        return model, process(*HAILMAP, "build", self.folder / "once.csv", "--out", model)

    def trips(self):
        ours = {"hailmap": self.folder / "fixes.csv"}
        ours[f"hailmap, {len(list((self.folder / 'files').iterdir())):,} files"] = (
            self.folder / "files"
        )
        commands = {
            name: (*HAILMAP, "trips", source, "--out", self.out / f"{name}.parquet")
            for name, source in ours.items()
        }
        for peer in ("DuckDB", "TransBigData") if self.peers else ():
            commands[peer] = self.script(peer, f"{peer.lower()}_trips")
        for source in ours.values():
            read_into_cache(source)
        runs = dict(zip(commands, in_turn(list(commands.values()), self.runs), strict=True))

        def pickups(name):
            if name in ours:
                found = pl.read_parquet(self.out / f"{name}.parquet")
                found = found.with_columns(start_s=pl.col("start_time").dt.epoch("s"))
            else:
                found = pl.read_parquet(self.folder / f"{name}.parquet")
            return found.select(pl.col("driver").cast(pl.String), "start_s").unique()

        our_pickups = pickups("hailmap")
        for name, run in runs.items():
            found = pickups(name)
            both = found.join(our_pickups, found.columns).height
            least = 1 if name in ours else SHARED_TRIPS
            shares = both / our_pickups.height, both / found.height
            agreement = (self.checked(f"{100 * share:.1f} %", share >= least) for share in shares)
            ratio = f"{run.seconds / runs['hailmap'].seconds:.2f}"
            yield name, *seconds_and_gib(run), ratio, f"{found.height:,}", *agreement

    def searched(self):
        """Find the loss that every side can reach, and each side's quickest way to it."""
        first = 0, tuning.FIRST_RATE, tuning.FIRST_BATCH
        stalled = [self.figures(side, "training", self.device, *first) for side in self.networks]
        loss = round(max(found["loss"] for found in stalled) + tuning.LOSS_SLACK, 4)
        return {"loss": loss} | {
            side: tuple(self.figures(side, "training", self.device, loss)["best"])
            for side in self.networks
        }

    def tuning(self):
        yield [f"`{(self.folder.name, self.device)}: {self.searched()}`"]

    def training(self):
        if not (tuned := tuning.TUNED.get(key := (self.folder.name, self.device))):
            tuned = self.searched()
            print(f"The entry for TUNED: {key}: {tuned}", file=sys.stderr)
        for side in self.networks:
            rate, batch = tuned.get(side, (tuning.FIRST_RATE, tuning.FIRST_BATCH))
            options = self.device, tuned["loss"], rate, batch
            runs = [
                self.figures(side, "training", *options, environment=NO_CACHE)
                for _ in range(min(self.runs, 3))
            ]
            seconds, found = np.median([run["seconds"] for run in runs]), runs[0]
            if side == "hailmap":
                our_s = seconds
            reached = found["loss"] <= tuned["loss"]
            loss = self.checked(f"{found['loss']:.4f}", reached)
            ratio = f"{seconds / our_s:.1f}" if reached else ""
            yield side, rate, f"{batch:,}", found["epochs"], loss, f"{seconds:.1f} s", ratio

    def scoring(self):
        for side in self.networks:
            seconds = self.figures(side, "scoring")["median_s"]
            logits = np.load(self.folder / f"{side}.npy")
            if side == "hailmap":
                our_s, our_logits = seconds, logits
            apart = np.abs(logits - our_logits).max()
            agreement = self.checked(f"{apart:.4f}", apart < LOGIT_SLACK)
            yield side, f"{1000 * seconds:.3f} ms", f"{seconds / our_s:.1f}", agreement

    def answers(self):
        model, _ = self.built
        one = self.figures("hailmap", "one_cab")
        yield "one recommendation, spread: median", f"{1000 * one['median_s']:.2f} ms"
        yield "its p99", f"{1000 * one['p99_s']:.2f} ms"
        many = self.figures("hailmap", "many_cabs")
        yield f"{many['cabs']:,} cabs at once", f"{many['median_s']:.2f} s"

        ask, queries = (*HAILMAP, "recommend", model), self.folder / "queries.csv"
        cabs = pl.read_csv(queries)
        [run] = in_turn([(*ask, "--queries", queries, "--out", self.out / "a.csv")], self.runs)
        yield f"{cabs.height:,} queries, file to file", f"{run.seconds:.1f} s"
        place = "--lat", cabs["lat"][0], "--lon", cabs["lon"][0]
        cold, numpy = in_turn([(*ask, *place), (sys.executable, "-c", "import numpy")], self.runs)
        ratio = f"{cold.seconds / numpy.seconds:.1f} times importing NumPy"
        yield "`recommend`, a cold process", f"{cold.seconds:.2f} s, {ratio}"

    def commands(self):
        (model, build), traces, out = self.built, self.folder / "once.csv", self.out
        yield "`build`", *seconds_and_gib(build)
        for name, *words in (
            ("inspect", traces),
            ("prepare", traces, "--out", out / "days"),
            ("report", model, "--out", out / "report.html"),
            ("trial plan", traces, *TRIAL, "--out", out / "trial.toml"),
        ):
            yield f"`{name}`", *seconds_and_gib(process(*HAILMAP, *name.split(), *words))
        process(*HAILMAP, "build", self.folder / "earlier.csv", "--out", out / "earlier.hailmap")
        words = out / "earlier.hailmap", self.folder / "later.csv", "--out", out / "check"
        # It exits with 1 to ask for a rebuild, as Python does after an error.
        run = process(*HAILMAP, "check", *words, allowed=(0, 1))
        (out / "check" / "report.html").stat()
        yield "`check`, on the later days", *seconds_and_gib(run)

    def service(self):
        model, _ = self.built
        is_tiny = self.folder.name == "tiny"
        small_fleet = "--cabs", 500, "--batch", 50, "--rate", 20
        for script, *options in (
            ("service.py", *((1, 1) if is_tiny else (5, 5))),
            ("live.py", *((1, *small_fleet) if is_tiny else (20,))),
        ):
            output = process(sys.executable, HERE.parent / script, model, *options).output
            for line in output.splitlines():
                name, _, result = line.strip().partition(": ")
                yield f"live fleet, {name}" if script == "live.py" else name, result

    def tenfold(self):
        read_into_cache(traces := self.folder / "tenfold.csv")
        run = process(*HAILMAP, "build", traces, "--out", self.out / "tenfold.hailmap")
        yield "`build`", *seconds_and_gib(run)


def read_into_cache(path):
    """Read a file, or a folder's files, so that no side waits for the disk."""
    for file in path.iterdir() if path.is_dir() else [path]:
        with file.open("rb") as opened:
            while opened.read(2**24):
                pass
