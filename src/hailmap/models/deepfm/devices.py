"""Where JAX computes."""

from typing import Any

import jax

from hailmap.errors import InputError


def device_named(name: str) -> Any:
    try:
        return jax.devices(name)[0]
    except RuntimeError:
        raise InputError(
            "JAX finds no GPU. Install the extra with pip install '.[gpu]' in the project, check "
            "NVIDIA's driver, or drop --device."
        ) from None
