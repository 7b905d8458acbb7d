"""Running the service on uvicorn."""

import json
import os
import socket
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import uvicorn
from fastapi import FastAPI

from hailmap.errors import InputError
from hailmap.models.user_scorers import ScorerNames, import_scorers
from hailmap.service import metrics
from hailmap.service.adviser import Adviser, error_log
from hailmap.service.app import create_app
from hailmap.service.connections import SHUTDOWN_S, TimedProtocol
from hailmap.service.reload import ServedModel
from hailmap.service.security import FLEET_KEY_VARIABLE, KEY_VARIABLE, is_loopback
from hailmap.service.sharing import checked_state_url
from hailmap.settings import Serving
from hailmap.signatures import on_model

KEY_LETTERS = 16
WORKER_VARIABLE = "HAILMAP_WORKER"


@on_model(Serving)
def serve(model: str | os.PathLike[str], *, scorer: ScorerNames = None, **options: Any) -> None:
    """Answer over HTTP, with a map at the root, until interrupted.

    Args:
        model: A file from `build`. It is loaded again whenever it changes.
        scorer: The scorers of your own that it, or a later one, may hold: as for `load`.
    """
    settings = _with_keys(Serving.of(options))
    settings = replace(settings, state=checked_state_url(settings))
    if not isinstance(settings.context, str | None):
        raise InputError("The service follows a file of context. Save the frame, and name that.")
    check_free(settings.host, settings.port)
    import_scorers(scorer)
    # A fault in the model, trial or log is reported once and here, rather than by every worker.
    Adviser(settings, ServedModel(Path(model), settings).model.clock.timezone)
    if settings.trial and not settings.log:
        error_log.warning("Without --log, nothing records who was told what in this trial.")
    os.environ[WORKER_VARIABLE] = json.dumps([os.fspath(model), scorer, asdict(settings)])
    with TemporaryDirectory(prefix="hailmap-") as folder:
        if settings.workers > 1:
            os.environ[metrics.SHARED_FOLDER] = folder
        uvicorn.run(
            f"{__name__}:worker_app",
            factory=True,
            host=settings.host,
            port=settings.port,
            workers=settings.workers,
            # A line of the access log would hold a driver and a position.
            access_log=False,
            http=TimedProtocol,
            ws="none",
            proxy_headers=False,
            server_header=False,
            # Connections close after SHUTDOWN_S, and their requests then need time to end.
            timeout_graceful_shutdown=2 * SHUTDOWN_S,
        )


def worker_app() -> FastAPI:
    """Make a worker's application from the settings that `serve` left in the environment."""
    path, scorer, settings = json.loads(os.environ[WORKER_VARIABLE])
    try:
        import_scorers(scorer)
        return create_app(Path(path), Serving(**settings))
    except InputError as error:
        # Uvicorn replaces a dead worker, and tries again until the file is sound.
        raise SystemExit(f"hailmap: a worker cannot start. {error}") from None


def _with_keys(settings: Serving) -> Serving:
    """Fill in the keys from the environment, and refuse those that would not be safe."""
    key = settings.api_key or os.environ.get(KEY_VARIABLE)
    fleet_key = settings.fleet_key or os.environ.get(FLEET_KEY_VARIABLE)
    if (key and len(key) < KEY_LETTERS) or not (key or is_loopback(settings.host)):
        raise InputError(
            f"An API key has at least {KEY_LETTERS} characters, and any address but loopback "
            f"needs one. Put it in {KEY_VARIABLE}."
        )
    if fleet_key and (len(fleet_key) < KEY_LETTERS or fleet_key == key):
        raise InputError(
            f"The fleet's key has at least {KEY_LETTERS} characters, and differs from the API "
            f"key, which drivers hold. Put another in {FLEET_KEY_VARIABLE}."
        )
    return replace(settings, api_key=key, fleet_key=fleet_key)


def check_free(host: str, port: int) -> None:
    """Refuse an address that cannot be listened on, before any worker starts."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port} ({error.strerror}). "
            "Give another --port or --host."
        ) from error
