import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

import hailmap
from hailmap.demo.generate import generate

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def generated():
    return generate()


@pytest.fixture(scope="session")
def model(generated):
    return hailmap.build(generated.fixes, generated.pois)


@pytest.fixture(scope="session")
def model_file(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "demo.hailmap"
    model.save(path)
    return path


@pytest.fixture(scope="session")
def run():
    """Run the command line in a process of its own."""

    def run(*arguments, cwd=None):
        command = [sys.executable, "-m", "hailmap", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, cwd=cwd, check=False)

    return run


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
