"""Decorators that show a function's `**options` as the keywords of a settings class.

Editors and type checkers take the keywords from the class's constructor, through a `ParamSpec`.
That cannot stand beside other named parameters in a `Callable`, so each kind of call has a
protocol. `inspect.signature` and `help` get the keywords at run time.
"""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, ParamSpec, Protocol, TypeVar

from hailmap.progress import Progress
from hailmap.validation import declared

if TYPE_CHECKING:
    from hailmap.reading.formats.sources import Input

P = ParamSpec("P")
R = TypeVar("R", covariant=True)
File = str | os.PathLike[str]
KEYWORD = inspect.Parameter.KEYWORD_ONLY


class OnSource(Protocol[P, R]):
    def __call__(
        self,
        source: Input,
        progress: Progress = ...,
        config: File | None = None,
        *_: P.args,
        **options: P.kwargs,
    ) -> R: ...


class OnSourceAndPois(Protocol[P, R]):
    def __call__(
        self,
        source: Input,
        pois: Input | None = None,
        progress: Progress = ...,
        config: File | None = None,
        *_: P.args,
        **options: P.kwargs,
    ) -> R: ...


class OnReplay(Protocol[P, R]):
    def __call__(
        self,
        source: Input,
        pois: Input | None = None,
        model: Any = None,
        policies: Mapping[str, Any] | None = None,
        progress: Progress = ...,
        config: File | None = None,
        *_: P.args,
        **options: P.kwargs,
    ) -> R: ...


class OnSourceAndFolder(Protocol[P, R]):
    def __call__(
        self,
        source: Input,
        folder: File,
        progress: Progress = ...,
        config: File | None = None,
        *_: P.args,
        **options: P.kwargs,
    ) -> R: ...


class OnSourceAndUrl(Protocol[P, R]):
    def __call__(
        self,
        source: Input,
        url: str,
        progress: Progress = ...,
        config: File | None = None,
        *_: P.args,
        **options: P.kwargs,
    ) -> R: ...


class OnModelAndSource(Protocol[P, R]):
    def __call__(
        self,
        model: Any,
        source: Input,
        progress: Progress = ...,
        config: File | None = None,
        *_: P.args,
        **options: P.kwargs,
    ) -> R: ...


class OnTrial(Protocol[P, R]):
    def __call__(
        self,
        design: Any,
        source: Input,
        log: File,
        progress: Progress = ...,
        config: File | None = None,
        *_: P.args,
        **options: P.kwargs,
    ) -> R: ...


class OnModel(Protocol[P, R]):
    def __call__(
        self,
        model: File,
        scorer: str | Sequence[str] | None = None,
        config: File | None = None,
        *_: P.args,
        **options: P.kwargs,
    ) -> R: ...


class OnCab(Protocol[P, R]):
    def __call__(
        self,
        lat: float,
        lon: float,
        time: datetime | str | None = None,
        driver: str | int | None = None,
        config: File | None = None,
        *_: P.args,
        **options: P.kwargs,
    ) -> R: ...


class OnQueries(Protocol[P, R]):
    def __call__(
        self, queries: Input, config: File | None = None, *_: P.args, **options: P.kwargs
    ) -> R: ...


def on_source(settings: Callable[P, Any]) -> Callable[[Callable[..., R]], OnSource[P, R]]:
    return _with_keywords(settings)


def on_source_and_pois(
    settings: Callable[P, Any],
) -> Callable[[Callable[..., R]], OnSourceAndPois[P, R]]:
    return _with_keywords(settings)


def on_replay(settings: Callable[P, Any]) -> Callable[[Callable[..., R]], OnReplay[P, R]]:
    return _with_keywords(settings)


def on_source_and_folder(
    settings: Callable[P, Any],
) -> Callable[[Callable[..., R]], OnSourceAndFolder[P, R]]:
    return _with_keywords(settings)


def on_source_and_url(
    settings: Callable[P, Any],
) -> Callable[[Callable[..., R]], OnSourceAndUrl[P, R]]:
    return _with_keywords(settings)


def on_model_and_source(
    settings: Callable[P, Any],
) -> Callable[[Callable[..., R]], OnModelAndSource[P, R]]:
    return _with_keywords(settings)


def on_trial(settings: Callable[P, Any]) -> Callable[[Callable[..., R]], OnTrial[P, R]]:
    return _with_keywords(settings)


def on_model(settings: Callable[P, Any]) -> Callable[[Callable[..., R]], OnModel[P, R]]:
    return _with_keywords(settings)


def on_cab(settings: Callable[P, Any]) -> Callable[[Callable[..., R]], OnCab[P, R]]:
    return _with_keywords(settings)


def on_queries(settings: Callable[P, Any]) -> Callable[[Callable[..., R]], OnQueries[P, R]]:
    return _with_keywords(settings)


def _with_keywords(settings: Any) -> Callable[[Any], Any]:
    """Add the settings to a function's signature and docstring. The function is not wrapped."""

    def decorate(function: Any) -> Any:
        signature = inspect.signature(function)
        parameters = [one for one in signature.parameters.values() if one.kind != one.VAR_KEYWORD]
        parameters.append(
            inspect.Parameter("config", KEYWORD, default=None, annotation=File | None)
        )
        lines = ["Keyword Args:", "    config: A TOML file of settings. Keywords override it."]
        for name, item in declared(settings).items():
            parameters.append(
                inspect.Parameter(name, KEYWORD, default=item.default, annotation=item.type)
            )
            lines.append(f"    {name}: {item.metadata['about']}")
        function.__signature__ = signature.replace(parameters=parameters)
        function.__doc__ = "\n".join([inspect.getdoc(function) or "", "", *lines])
        return function

    return decorate
