"""Load on a real server over loopback, with wrk: throughput, latency and model swaps.

Usage: python benchmarks/service.py MODEL [SECONDS [SWAPS]]
"""

import re
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode
from urllib.request import urlopen

import numpy as np
from local_server import local_server

import hailmap

CONNECTIONS = 64
SCRIPT = """
local paths, n = {}, 0
for line in io.lines("%s") do paths[#paths + 1] = line end
request = function() n = n %% #paths + 1; return wrk.format("GET", paths[n]) end
"""


def queries(model: hailmap.Model, route: str) -> list[str]:
    """Cabs with known drivers, placed as pick-ups are. Each is spread among the others."""
    rng, weight = np.random.default_rng(0), model.counts.pickups.sum(0)
    area = rng.choice(len(weight), 50_000, p=weight / weight.sum())
    lats, lons = (x[area] + rng.uniform(-0.001, 0.001, len(area)) for x in model.areas.centres)
    drivers = rng.choice(model.drivers or [""], len(area))
    cabs = zip(lats.round(5), lons.round(5), drivers, strict=True)
    common = {"time": "2024-06-04T18:20", "spread": "true"}
    return [
        f"{route}?" + urlencode({"lat": lat, "lon": lon, "driver": driver} | common)
        for lat, lon, driver in cabs
    ]


def load(
    address: str, folder: Path, paths: list[str], seconds: int, rate: float = 0
) -> subprocess.Popen:
    (folder / "paths").write_text("\n".join(paths))
    script = SCRIPT % (folder / "paths")
    if rate:
        script += (
            f"delay = function() return math.random(0, {round(2000 * CONNECTIONS / rate)}) end"
        )
    (folder / "load.lua").write_text(script)
    options = ["-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--latency", "-s", folder / "load.lua"]
    return subprocess.Popen(["wrk", *options, address], stdout=subprocess.PIPE, text=True)


def outcome(name: str, wrk: subprocess.Popen) -> float:
    text = wrk.communicate()[0]
    rate, p99 = (
        float(re.search(r"Requests/sec:\s+(\S+)", text)[1]),
        re.search(r"99%\s+(\S+)", text)[1],
    )
    faults = re.findall(r"(?:Socket errors|Non-2xx).*", text) or "none"
    print(f"{name}: {rate:,.0f} requests/s, p99 {p99}, faults: {faults}")
    if "Non-2xx" in text:
        sys.exit("The server refused some requests.")
    return rate


def main(model_file: str, seconds: int = 6, swaps: int = 20) -> None:
    model = hailmap.load(model_file)
    real, empty = queries(model, "/v1/recommendations"), queries(model, "/v1/empty")
    with TemporaryDirectory() as name:
        folder = Path(name)
        live = shutil.copy(model_file, folder / "live")
        with local_server(live, script=Path(__file__).with_name("with_empty_route.py")) as server:
            address = f"http://127.0.0.1:{server.port}"
            send = partial(load, address, folder)
            send(real, 1).communicate()
            empty_rate = outcome("an empty route", send(empty, seconds))
            rate = outcome("recommendations, spread", send(real, seconds))
            print(f"their share of the empty route's rate: {rate / empty_rate:.2f}")
            outcome("at half that load", send(real, seconds, rate / 2))
            wrk = send(real, swaps + 2)
            for _ in range(swaps):
                Path(shutil.copy(model_file, folder / "next")).replace(live)
                time.sleep(1)
            outcome(f"while the model file changes {swaps} times", wrk)
            with urlopen(f"{address}/metrics") as metrics:
                reloads = re.findall(
                    r"^hailmap_model_reloads_total(.*)", metrics.read().decode(), re.M
                )
            print("reloads:", *reloads)


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
