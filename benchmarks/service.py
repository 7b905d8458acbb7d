"""Load on a real server over loopback, with wrk: throughput, latency and model swaps.

Usage: python benchmarks/service.py MODEL [SECONDS [SWAPS]]
"""

import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode
from urllib.request import urlopen

import numpy as np

import hailmap

with socket.create_server(("127.0.0.1", 0)) as unused:
    PORT = unused.getsockname()[1]
ADDRESS = f"http://127.0.0.1:{PORT}"
CONNECTIONS = 64
SCRIPT = """
local paths, n = {}, 0
for line in io.lines("%s") do paths[#paths + 1] = line end
request = function() n = n %% #paths + 1; return wrk.format("GET", paths[n]) end
"""


def queries(model: hailmap.Model, hours: range) -> list[str]:
    """Cabs with known drivers, placed as pick-ups are."""
    rng, weight = np.random.default_rng(0), model.counts.pickups.sum(0)
    area = rng.choice(len(weight), 50_000, p=weight / weight.sum())
    lats, lons = (x[area] + rng.uniform(-0.001, 0.001, len(area)) for x in model.areas.centres)
    drivers, times = rng.choice(model.drivers or [""], len(area)), rng.choice(hours, len(area))
    cabs = zip(lats.round(5), lons.round(5), drivers, times, strict=True)
    return [
        "/v1/recommendations?"
        + urlencode({"lat": lat, "lon": lon, "driver": driver, "time": f"2024-06-04T{hour:02}:20"})
        for lat, lon, driver, hour in cabs
    ]


def load(folder: Path, paths: list[str], seconds: int, rate: float = 0) -> subprocess.Popen:
    (folder / "paths").write_text("\n".join(paths))
    script = SCRIPT % (folder / "paths")
    if rate:
        script += (
            f"delay = function() return math.random(0, {round(2000 * CONNECTIONS / rate)}) end"
        )
    (folder / "load.lua").write_text(script)
    options = ["-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--latency", "-s", folder / "load.lua"]
    return subprocess.Popen(["wrk", *options, ADDRESS], stdout=subprocess.PIPE, text=True)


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
    now, any_hour = queries(model, range(18, 19)), queries(model, range(24))
    with TemporaryDirectory() as name:
        folder = Path(name)
        live = shutil.copy(model_file, folder / "live")
        command = [sys.executable, "-m", "hailmap", "serve", live, "--port", str(PORT)]
        server = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        try:
            for _ in range(600):
                with suppress(OSError), urlopen(f"{ADDRESS}/readyz"):
                    break
                time.sleep(0.1)
            empty = outcome("empty endpoint", load(folder, ["/healthz"], seconds))
            outcome("first requests", load(folder, now, min(seconds, 2)))
            full = outcome("recommendations, one hour", load(folder, now, seconds))
            print(f"ratio: {full / empty:.2f}")
            outcome("at half that load", load(folder, now, seconds, full / 2))
            outcome("recommendations, any hour", load(folder, any_hour, seconds))
            wrk = load(folder, now, swaps + 2)
            for _ in range(swaps):
                Path(shutil.copy(model_file, folder / "next")).replace(live)
                time.sleep(1)
            outcome(f"during {swaps} swaps", wrk)
            with urlopen(f"{ADDRESS}/metrics") as metrics:
                print(*re.findall(r"^hailmap_model_reloads_total.*", metrics.read().decode(), re.M))
        finally:
            server.terminate()
            server.wait()


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
