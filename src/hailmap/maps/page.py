"""The map as one HTML file: live for the service, or with its data inside for a report."""

import base64
import hashlib
import os
from importlib.resources import files
from typing import Any

import jinja2

from hailmap.advice.model import Model
from hailmap.atomic_write import replacing
from hailmap.maps.layers import map_data
from hailmap.maps.sheet import sheet_html

SCRIPTS = ("leaflet/leaflet.js", "layers.js", "advice.js", "fleet.js", "main.js")


def live_page(tiles: str | None, credit: str) -> str:
    return _render(live=True, start={"tiles": tiles, "credit": credit})


def write_report(model: Model, path: str | os.PathLike[str]) -> None:
    """The layers, the data's quality and the best stands, offline and without driver IDs."""
    page = _render(
        live=False,
        start={"data": map_data(model)},
        summary=model.described(),
        sheet=sheet_html(model),
    )
    with replacing(path) as file:
        file.write(page.encode())


def _render(**values: Any) -> str:
    def read(name: str) -> str:
        return files(__package__).joinpath("static", name).read_text(encoding="utf-8")

    script = "\n".join(map(read, SCRIPTS))
    # The page runs this one script and no other, whatever its data may hold.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    environment = jinja2.Environment(autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    style = read("leaflet/leaflet.css") + read("map.css")
    return environment.from_string(read("map.html")).render(
        script=script, digest=digest, style=style, **values
    )
