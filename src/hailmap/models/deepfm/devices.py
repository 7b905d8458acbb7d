"""Where JAX computes, and how it compiles for there. Importing this module does not load JAX."""

from collections.abc import Callable
from functools import cache
from threading import Event
from typing import Any

from hailmap.errors import InputError

COMPILER_OPTIONS: dict[str, dict[str, Any]] = {
    # Compiles a fifth sooner, and runs no slower.
    "cpu": {"xla_backend_optimization_level": 1},
    # Otherwise the gradients of an embedding are added up in whatever order the threads arrive.
    "gpu": {"xla_gpu_deterministic_ops": True},
}
OWN_PROCESS = Event()
"""Set by the command line. In a user's program, JAX's global settings are left alone."""


def device_named(name: str) -> Any:
    """JAX's first device of a kind: `cpu` or `gpu`."""
    import jax

    if name == "cpu" and OWN_PROCESS.is_set():
        jax.config.update("jax_platforms", "cpu")  # Or JAX starts every backend that it finds.
    try:
        return jax.devices(name)[0]
    except RuntimeError:
        raise InputError(
            "JAX finds no GPU. Install the extra with pip install '.[gpu]' in the project, check "
            "NVIDIA's driver, or drop --device."
        ) from None


@cache
def compiled(function: Callable[..., Any], device: str, static: int = 0) -> Callable[..., Any]:
    """Compile a function for a kind of device. Its first `static` arguments are constants."""
    import jax

    options = COMPILER_OPTIONS[device]
    return jax.jit(function, static_argnums=range(static), compiler_options=options)
