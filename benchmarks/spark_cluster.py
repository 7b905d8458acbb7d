"""A standalone Spark master and two workers on loopback must give the local engine's trips.

One executor is killed some seconds into its work.

Usage: python benchmarks/spark_cluster.py TRACES [SECONDS]
"""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import hailmap

with socket.create_server(("127.0.0.1", 0)) as unused:
    PORT = unused.getsockname()[1]
MASTER = f"spark://127.0.0.1:{PORT}"
SPARK_CLASS = Path(sys.executable).with_name("spark-class")


def children(pid: int) -> list[int]:
    found = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True, check=False)
    return [int(child) for child in found.stdout.split()]


def kill_an_executor(worker: int, after_s: float) -> None:
    """An executor is its worker's child, and starts Python once it has a task."""
    while not (busy := [executor for executor in children(worker) if children(executor)]):
        time.sleep(0.2)
    time.sleep(after_s)
    os.kill(busy[0], signal.SIGKILL)
    print(f"killed executor {busy[0]}")


def main(traces: str, kill_after_s: float = 4) -> None:
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    os.environ["PATH"] = f"{SPARK_CLASS.parent}{os.pathsep}{os.environ['PATH']}"
    with ExitStack() as stack:
        folder = stack.enter_context(TemporaryDirectory())

        def start(role: str, *options: str) -> int:
            name = f"org.apache.spark.deploy.{role.lower()}.{role}"
            command = [SPARK_CLASS, name, "--host", "127.0.0.1", *options]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.terminate)
            return process.pid

        start("Master", "--port", str(PORT))
        time.sleep(4)
        workers = [
            start("Worker", "-c", "1", "-m", "2g", "-d", f"{folder}/{n}", MASTER) for n in "ab"
        ]
        Thread(target=kill_an_executor, args=[workers[0], kill_after_s], daemon=True).start()
        began = time.perf_counter()
        spark = hailmap.extract_trips(traces, engine="spark", master=MASTER)
        print(f"Spark took {time.perf_counter() - began:.0f} s")
    local = hailmap.extract_trips(traces)
    same = spark.trips.equals(local.trips) and spark.tally.summary() == local.tally.summary()
    print(f"{spark.trips.height:,} trips; equal to the local engine's, counts too: {same}")
    sys.exit(not same)


if __name__ == "__main__":
    main(sys.argv[1], *map(float, sys.argv[2:]))
