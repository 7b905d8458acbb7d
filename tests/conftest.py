import os
import shutil
import subprocess
import sys
import tarfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pytest
from filelock import FileLock

import hailmap
from hailmap.cli.app import main
from hailmap.demo.generate import generate
from hailmap.demo.street_names import write_streets

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"
SHARED = "HAILMAP_TESTS_FOLDER"
SLOWEST = (
    "evaluation/test_san_francisco.py",
    "evaluation/policies/test_replay.py",
    "cli/test_app.py",
    "service/test_",
    "evaluation/",
    "trips/test_spark.py",
    "trips/test_statuses.py",
    "trips/test_orders.py",
    "cli/test_faults.py",
    "test_docs.py",
    "learning/",
    "models/",
    "trial/",
)


def pytest_configure(config):
    """Most of the tests' time is compilation, so their processes share it within a run."""
    if not hasattr(config, "workerinput"):
        folder = TemporaryDirectory()
        config.add_cleanup(folder.cleanup)
        os.environ |= {
            SHARED: folder.name,
            "JAX_COMPILATION_CACHE_DIR": f"{folder.name}/jax",
            "JAX_COMPILATION_CACHE_MAX_SIZE": str(2**30),  # With a size, JAX locks the cache.
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
            "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        }


def pytest_collection_modifyitems(items):
    """Start with the slowest files, so that the processes end on quick ones, and together."""

    def rank(item):
        name = item.nodeid.removeprefix("tests/")
        return next((n for n, start in enumerate(SLOWEST) if name.startswith(start)), len(SLOWEST))

    items.sort(key=rank)


@pytest.fixture(scope="session")
def generated():
    return generate()


@pytest.fixture(scope="session")
def model_file(generated):
    """Built once, by whichever process asks first."""
    path = Path(os.environ[SHARED], "demo.hailmap")
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            write_streets(streets := path.with_name("generated-streets.geojson"))
            hailmap.build(generated.fixes, generated.pois, streets=str(streets)).save(path)
    return path


@pytest.fixture(scope="session")
def loaded_model(model_file):
    return hailmap.load(model_file)


@pytest.fixture
def model(loaded_model):
    """With an empty fleet state, whatever earlier tests asked."""
    vars(loaded_model).pop("fleet", None)
    return loaded_model


@pytest.fixture(scope="session")
def run():
    """Run the command line in this process, which spares seconds of imports and compilation."""

    def run(*arguments, cwd="."):
        command, out, err = ["hailmap", *map(str, arguments)], StringIO(), StringIO()
        with (
            chdir(cwd),
            patch("sys.argv", command),
            redirect_stdout(out),
            redirect_stderr(err),
            pytest.raises(SystemExit) as leaving,
        ):
            main()
        code = leaving.value.code
        return subprocess.CompletedProcess(command, code, out.getvalue(), err.getvalue())

    return run


@pytest.fixture(scope="session")
def run_process():
    """Run the command line in a process of its own, for what imports code or starts a server."""

    def run_process(*arguments, cwd=None):
        command = [sys.executable, "-m", "hailmap", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, cwd=cwd, check=False)

    return run_process


@pytest.fixture(scope="session")
def browser():
    """One Chromium. Its event loop stays on this thread, so `asyncio.run` needs another."""
    path = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    if not path:
        pytest.skip("no Chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="session")
def public_data():
    if not PUBLIC_DATA.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return PUBLIC_DATA


@pytest.fixture(scope="session")
def cabspotting(public_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sf")
    with tarfile.open(public_data / "sf" / "cabspotting.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "cabspotting"
