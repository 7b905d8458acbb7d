"""A live fleet against a real server on loopback: fixes go in while vacant cabs ask.

The client is open-loop: it sends on a schedule whatever the server does, and measures each
latency from the time that the request was due. It needs Linux, to read the server's memory.
"""

import argparse
import asyncio
import gc
import json
import sys
import time
from collections import Counter, defaultdict
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import uvloop
from local_server import local_server

import hailmap

REPORT_S = 10
"""Each cab sends a fix this often."""
VACANT_S, OCCUPIED_S = 480, 720
"""The mean lengths of a search and of a trip, which keep 40 % of the cabs vacant."""
STEP_DEGREES = 0.0003
START = "2024-06-04T18:20"
CONNECTIONS = 256
PATIENCE_S = 10


class Fleet:
    """Cabs that wander near where the model's pick-ups are, and take fares at random."""

    def __init__(self, model: hailmap.Model, cabs: int) -> None:
        self.rng = np.random.default_rng(0)
        weight = model.counts.pickups.sum(0)
        area = self.rng.choice(len(weight), cabs, p=weight / weight.sum())
        self.home = np.column_stack(model.areas.centres)[area]
        self.position = self.home + self.rng.uniform(-0.001, 0.001, (cabs, 2))
        self.occupied = self.rng.random(cabs) < OCCUPIED_S / (VACANT_S + OCCUPIED_S)

    def fixes(self, cabs: np.ndarray, now_s: int) -> bytes:
        """Move some cabs on by one report, and make the request that tells of it."""
        homeward = 0.05 * (self.home[cabs] - self.position[cabs])
        self.position[cabs] += homeward + self.rng.normal(0, STEP_DEGREES, (len(cabs), 2))
        mean_s = np.where(self.occupied[cabs], OCCUPIED_S, VACANT_S)
        self.occupied[cabs] ^= self.rng.random(len(cabs)) < REPORT_S / mean_s
        flags = np.where(self.occupied[cabs], "true", "false").tolist()
        rows = ",".join(
            f'{{"driver":"cab{cab}","lat":{lat:.6f},"lon":{lon:.6f},'
            f'"time":{now_s},"occupied":{flag}}}'
            for cab, (lat, lon), flag in zip(
                cabs.tolist(), self.position[cabs].tolist(), flags, strict=True
            )
        )
        body = f'{{"fixes":[{rows}]}}'
        headers = (
            f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
        )
        return f"POST /v1/fixes HTTP/1.1\r\n{headers}\r\n\r\n{body}".encode()

    def query(self, now_s: int) -> bytes:
        """The request of a vacant cab."""
        while self.occupied[cab := self.rng.integers(len(self.occupied))]:
            pass
        lat, lon = self.position[cab].tolist()
        when = f"{datetime.fromtimestamp(now_s, UTC):%Y-%m-%dT%H:%M:%SZ}"
        path = f"/v1/recommendations?lat={lat:.6f}&lon={lon:.6f}&driver=cab{cab}&time={when}"
        return f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()


class Client:
    """Sends requests over connections that it keeps open, and notes their outcomes."""

    def __init__(self, port: int) -> None:
        self.port = port
        self.idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []
        self.room = asyncio.Semaphore(CONNECTIONS)
        self.latencies: dict[str, list[float]] = defaultdict(list)
        self.errors: Counter[str] = Counter()
        self.kept = 0

    async def send(self, kind: str, request: bytes, due: float) -> None:
        try:
            async with asyncio.timeout(PATIENCE_S), self.room:
                status, body = await self._exchange(request)
            if status != "200":
                self.errors[status] += 1
            elif kind == "fixes":
                self.kept += json.loads(body)["kept"]
        except (OSError, EOFError) as error:
            self.errors[type(error).__name__] += 1
        self.latencies[kind].append(time.perf_counter() - due)

    async def _exchange(self, request: bytes) -> tuple[str, bytes]:
        while self.idle and self.idle[0][0].at_eof():  # The server closes idle connections.
            self.idle.pop(0)[1].close()
        connection = self.idle.pop(0) if self.idle else None
        reader, writer = connection or await asyncio.open_connection("127.0.0.1", self.port)
        writer.write(request)
        head = (await reader.readuntil(b"\r\n\r\n")).decode()
        body = await reader.readexactly(int(head.partition("content-length:")[2].split()[0]))
        self.idle.append((reader, writer))
        return head.split()[1], body


def usage(pid: int) -> np.ndarray:
    """The resident MiB and the CPU seconds of a process and its descendants."""
    with suppress(FileNotFoundError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        own = np.array([int(fields[21]) / 256, (int(fields[11]) + int(fields[12])) / 100])
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return own + sum(usage(int(child)) for child in children)
    return np.zeros(2)


def percentiles(latencies: list[float]) -> str:
    p50, p99, worst = 1000 * np.percentile(latencies or [np.nan], [50, 99, 100])
    return f"p50 {p50:.1f} ms, p99 {p99:.1f} ms, worst {worst:.0f} ms"


async def load(model: hailmap.Model, port: int, pid: int, options: argparse.Namespace) -> Client:
    fleet, client, start_s = Fleet(model, options.cabs), Client(port), model.clock.parse(START)
    batches = np.array_split(np.arange(options.cabs), -(-options.cabs // options.batch))
    # The server learns of every cab before the timing starts, as one that has run for a while has.
    for cabs in batches:
        await client.send("fixes", fleet.fixes(cabs, start_s - REPORT_S), time.perf_counter())
    await client.send("queries", fleet.query(start_s), time.perf_counter())
    client.latencies.clear()
    client.kept = 0

    async def keep_sending(kind, every_s, make_request):
        for number in range(round(options.seconds / every_s)):
            due = start + number * every_s
            if (early_s := due - time.perf_counter()) > 0:
                await asyncio.sleep(early_s)
            request = make_request(number, start_s + int(number * every_s))
            # A timer may fire a little early, which must not shorten the latency.
            tasks.create_task(client.send(kind, request, min(due, time.perf_counter())))

    async def keep_reporting():
        every_s = max(options.seconds // 10, min(options.seconds, 5))
        latencies, answered, cpu_before_s = client.latencies["queries"], 0, usage(pid)[1]
        for second in range(every_s, options.seconds + 1, every_s):
            await asyncio.sleep(start + second - time.perf_counter())
            memory_mib, cpu_s = usage(pid)
            server = f"{memory_mib:,.0f} MiB, {(cpu_s - cpu_before_s) / every_s:.2f} cores"
            print(f"{second:4} s: queries {percentiles(latencies[answered:])}; server {server}")
            answered, cpu_before_s = len(latencies), cpu_s

    def next_fixes(number, now_s):
        return fleet.fixes(batches[number % len(batches)], now_s)

    start = time.perf_counter()
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(keep_sending("fixes", REPORT_S / len(batches), next_fixes))
        tasks.create_task(keep_sending("queries", 1 / options.rate, lambda _, s: fleet.query(s)))
        tasks.create_task(keep_reporting())
    return client


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("seconds", nargs="?", type=int, default=20)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--state", help="a redis:// URL; the run uses a state name of its own")
    parser.add_argument("--cabs", type=int, default=50_000)
    parser.add_argument("--batch", type=int, default=500, help="fixes in a request")
    parser.add_argument("--rate", type=float, default=500, help="queries a second")
    options = parser.parse_args()

    model = hailmap.load(options.model)
    with local_server(options.model, options.workers, options.state) as server:
        gc.disable()  # The client's own pauses would count as the server's latency.
        client = uvloop.run(load(model, server.port, server.pid, options))
        logged = server.log.read_text().splitlines()
    for kind, latencies in client.latencies.items():
        print(f"{kind}: {len(latencies):,} requests, {percentiles(latencies)}")
    print(f"fixes taken in: {client.kept:,}, or {client.kept / options.seconds:,.0f} a second")
    print(f"errors: {dict(client.errors) or 'none'}")
    for line in logged:
        if not line.startswith("INFO"):
            print(f"server: {line}")
    if client.errors:
        sys.exit("Some requests failed.")


if __name__ == "__main__":
    main()
