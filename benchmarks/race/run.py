"""Run hailmap and each peer in turn on the same work, check that they agree, and print ratios.

A city is `tiny`, `small`, `large` or the path of real traces. It fails if any results disagree.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import work

HERE = Path(__file__).parent
PEERS = ("DeepCTR-Torch", "torch-rechub")
STAGES = ("trips", "training", "scoring", "recommending", "commands", "demand", "others")
SHARED_TRIPS, LOSS_SLACK, LOGIT_SLACK, HIT_SLACK = 0.9, 1.01, 0.05, 0.005
ROW_OPERATIONS = 2 * work.LAYERS[0] * work.LAYERS[1]
"""The second layer's, forwards: the one product that factorising leaves whole."""


def process(*command):
    """Its output, when it started, its seconds and its peak GiB."""
    started = time.time()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return output, started, time.time() - started, usage.ru_maxrss / 2**20


class Race:
    def __init__(self, folder, peers, device, runs):
        self.folder, self.pythons = folder, {"ours": sys.executable, "peers": peers}
        self.device, self.runs, self.agreed = device, runs, True
        self.networks = PEERS if peers else ()
        self.alone = not peers

    def stage(self, who, name, *options):
        command = self.pythons[who], HERE / f"{who}.py", name, self.folder, *options
        output, started, seconds, gib = process(*command)
        return {"started": started, "seconds": seconds, "gib": gib} | json.loads(
            output.splitlines()[-1]
        )

    def command(self, *words, runs=3):
        """The median seconds and GiB."""
        runs = self.runs or runs
        found = [process(sys.executable, "-m", "hailmap", *words)[2:] for _ in range(runs)]
        return np.median(found, 0)

    def say(self, text, agreed=True):
        self.agreed &= bool(agreed)
        print(f"  {text}{'' if agreed else '  DISAGREE'}", flush=True)

    def trips(self):
        import polars as pl

        out = self.folder / "trips.parquet"
        seconds, gib = self.command("trips", self.folder / "fixes.csv", "--out", out)
        if self.alone:
            self.say(f"trips: {seconds:.1f} s, {gib:.2f} GiB")
            return
        peer = self.stage("peers", "trips")
        ours = pl.read_parquet(out).select("driver", at=pl.col("start_time").dt.epoch("s"))
        theirs = pl.read_parquet(self.folder / "peer-trips.parquet")
        theirs = theirs.select("driver", at=pl.col("stime").dt.epoch("s"))
        shared = ours.join(theirs, ["driver", "at"], "semi").height / ours.height
        self.say(
            f"trips: {seconds:.1f} s, {gib:.2f} GiB; TransBigData {peer['seconds']:.1f} s, "
            f"{peer['gib']:.2f} GiB: {peer['seconds'] / seconds:.1f} x, "
            f"1/{peer['gib'] / gib:.1f} of the memory. {shared:.1%} of our {ours.height:,} "
            f"pick-ups are among its {theirs.height:,}",
            shared >= SHARED_TRIPS,
        )

    def training(self):
        ours, rows = self.stage("ours", "training", self.device), work.city(self.folder)["rows"]
        seconds, loss = ours["seconds"], ours["loss"]
        limit = self.peak_flops
        self.say(
            f"training: {rows / seconds:,.0f} rows/s, loss {loss:.4f}; "
            f"{3 * ROW_OPERATIONS * rows / seconds / limit:.1%} of {limit / 1e9:,.0f} GFLOP/s"
        )
        for name in self.networks:
            peer = self.stage("peers", "training", name, self.torch_device)
            self.say(
                f"  {name}: {rows / peer['seconds']:,.0f} rows/s, loss {peer['loss']:.4f}: "
                f"{peer['seconds'] / seconds:.1f} x",
                loss <= LOSS_SLACK * peer["loss"],
            )

    def scoring(self):
        ours = self.stage("ours", "scoring", self.device)
        rate, limit = ours["rows_a_second"], self.peak_flops
        self.say(
            f"scoring: {rate:,.0f} rows/s; "
            f"{ROW_OPERATIONS * rate / limit:.1%} of {limit / 1e9:,.0f} GFLOP/s"
        )
        for name in self.networks:
            peer = self.stage("peers", "scoring", name, self.torch_device)
            apart = np.abs(np.subtract(ours["sample"], peer["sample"])).max()
            self.say(
                f"  {name}: {peer['rows_a_second']:,.0f} rows/s: "
                f"{rate / peer['rows_a_second']:.1f} x, logits within {apart:.4f}",
                apart < LOGIT_SLACK,
            )

    def recommending(self):
        peer = None if self.alone else self.stage("peers", "recommending")["seconds"]
        for goal in ("wait", "earnings", "demand"):
            ours = self.stage("ours", "recommending", goal)
            text = f"{1000 * ours['seconds']:.2f} ms, p99 {1000 * ours['p99']:.2f} ms"
            if peer:
                text += f"; DeepCTR-Torch {1000 * peer:.2f} ms: {peer / ours['seconds']:.1f} x"
            self.say(f"one recommendation, {goal}: {text}")

    def commands(self):
        ask, data = ["recommend", self.folder / "model.hailmap"], work.city(self.folder)
        cold = self.command(*ask, "--lat", data["cab_lat"][0], "--lon", data["cab_lon"][0], runs=9)
        self.say(f"cold recommend: {cold[0]:.2f} s")
        files = ["--queries", self.folder / "queries.csv", "--out", self.folder / "answers.csv"]
        for goal in ("wait", "demand"):
            seconds = self.command(*ask, *files, "--goal", goal)[0]
            self.say(f"the file of queries, {goal}: {seconds:.1f} s")

    def others(self):
        """The commands that have no peer."""
        fixes, model = self.folder / "fixes.csv", self.folder / "model.hailmap"
        with TemporaryDirectory() as out:
            for words in (
                ("inspect", fixes),
                ("prepare", fixes, "--out", f"{out}/days"),
                ("build", fixes, "--out", f"{out}/model"),
                ("report", model, "--out", f"{out}/report.html"),
            ):
                self.say("{}: {:.1f} s, {:.2f} GiB".format(words[0], *self.command(*words, runs=1)))
        self.say(f"spreading up to 5,000 cabs: {self.stage('ours', 'spreading')['seconds']:.2f} s")

    def demand(self):
        ours = self.stage("ours", "demand")
        seconds = ours["ended"] - ours["started"]
        if self.alone:
            self.say(f"files to demand: {seconds:.1f} s, hit rate {ours['hits']:.3f}")
            return
        peer = self.stage("peers", "demand", ours["hits"] - HIT_SLACK)
        theirs = peer["ended"] - peer["started"]
        self.say(
            f"files to demand: {seconds:.1f} s, hit rate {ours['hits']:.3f}; peers {theirs:.1f} s, "
            f"{peer['hits']:.3f} after {peer['epochs']} epochs: {theirs / seconds:.1f} x",
            ours["hits"] >= peer["hits"] - 2 * HIT_SLACK,
        )

    @cached_property
    def peak_flops(self):
        return self.stage("ours", "matrices", self.device)["flops"]

    @property
    def torch_device(self):
        return "cuda" if self.device == "gpu" else "cpu"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cities", nargs="+")
    parser.add_argument("--peers", help="the peers' Python; without it, only hailmap runs")
    parser.add_argument("--runs", type=int, help="how often each command is timed")
    parser.add_argument("--stages", nargs="+", default=STAGES, choices=STAGES)
    parser.add_argument("--device", default="cpu", choices=("cpu", "gpu"))
    parser.add_argument("--keep", help="a folder that keeps the prepared cities for the next run")
    options, agreed = parser.parse_args(), True
    with ExitStack() as stack:
        root = options.keep or stack.enter_context(TemporaryDirectory())
        for name in options.cities:
            print(Path(name).name, flush=True)
            folder = Path(root, Path(name).name)
            if not (folder / "city.npz").exists():
                folder.mkdir(parents=True, exist_ok=True)
                process(sys.executable, HERE / "cities.py", name, folder)
            race = Race(folder, options.peers, options.device, options.runs)
            for stage in options.stages:
                getattr(race, stage)()
            agreed &= race.agreed
    sys.exit(not agreed)


if __name__ == "__main__":
    main()
