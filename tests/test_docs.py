import re
import subprocess
import sys
from pathlib import Path

import pytest

from hailmap.demo.generate import generate
from hailmap.ingest.export import write_table

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("page", "printed"), [("README.md", "min"), ("docs/extending.md", "recent")]
)
def test_the_python_example_runs(page, printed, tmp_path):
    city = generate(cabs=15, days=4)
    write_table(city.fixes, tmp_path / "hailmap-demo" / "generated-traces.csv")
    write_table(city.pois, tmp_path / "hailmap-demo" / "generated-pois.csv")
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert printed in done.stdout
