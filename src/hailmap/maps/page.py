"""The map as one HTML file: live for the service, or with its data inside for a report."""

import base64
import hashlib
import os
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import jinja2

from hailmap.advice.model import Model
from hailmap.advice.summary import size_lines
from hailmap.atomic_write import replacing
from hailmap.maps.layers import map_data
from hailmap.maps.sheet import sheet_html

SHARED_SCRIPTS = (
    "shared/dom.js",
    "shared/store.js",
    "shared/failures.js",
    "shared/api.js",
    "shared/wording.js",
)
MAP_SCRIPTS = (
    *SHARED_SCRIPTS,
    "leaflet/leaflet.js",
    "map/state.js",
    "map/link.js",
    "map/geometry.js",
    "map/view.js",
    "map/backdrop.js",
    "map/street_names.js",
    "map/areas.js",
    "map/lists.js",
    "map/search.js",
    "map/controls.js",
)
LIVE_SCRIPTS = (
    "map/requests.js",
    "map/asking.js",
    "map/advice.js",
    "map/cabs.js",
    "map/fleet_panel.js",
    "map/live.js",
)
MAP_STYLES = ("leaflet/leaflet.css", "map/map.css", "map/layout.css")


def live_page(tiles: str | None, credit: str) -> str:
    """The dispatcher's map, which asks the service for its data."""
    return render_page(
        "map/live.html",
        (*MAP_SCRIPTS, *LIVE_SCRIPTS),
        (*MAP_STYLES, "map/live.css"),
        start={"tiles": tiles, "credit": credit},
    )


def write_report(model: Model, path: str | os.PathLike[str], title: str | None = None) -> None:
    """Write the map, the sheet to print and the account of the data, as one offline page.

    Args:
        model: The model to show. None of its driver IDs is written.
        path: The HTML file.
        title: The city's name, for the sheet. By default it gives the city's position.
    """
    page = render_page(
        "map/report.html",
        (*MAP_SCRIPTS, "map/report.js"),
        MAP_STYLES,
        start={"data": map_data(model)},
        summary=size_lines(model),
        sheet=sheet_html(model, title),
    )
    with replacing(path) as file:
        file.write(page.encode())


def driver_page() -> str:
    """The page for a driver's phone."""
    own = ("position.js", "renewal.js", "route_map.js", "card.js", "main.js")
    scripts = [*SHARED_SCRIPTS, *(f"driver/{name}" for name in own)]
    return render_page("driver/driver.html", scripts, ["driver/driver.css"], start={})


def render_page(template: str, scripts: Sequence[str], styles: Sequence[str], **values: Any) -> str:
    """Make one HTML file that holds its own scripts and styles.

    Args:
        template: A Jinja template, which usually extends `shared/page.html`.
        scripts: Joined in this order into one script, so they share their top-level names.
        styles: Joined in this order. All three are paths under `static`.
        values: For the template. `start` is what the script reads with `startValues()`.
    """
    script = "\n".join(map(_read, scripts))
    style = "\n".join(map(_read, styles))
    # The page runs this one script and no other, whatever its data may hold.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    environment = jinja2.Environment(loader=jinja2.FunctionLoader(_read), autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = environment.get_template(template)
    return page.render(script=script, digest=digest, style=style, **values)


def _read(name: str) -> str:
    return files(__package__).joinpath("static", name).read_text(encoding="utf-8")
