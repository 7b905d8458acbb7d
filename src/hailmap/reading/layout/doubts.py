"""Gather all that a table leaves open, so that one refusal names every option that it needs."""

from dataclasses import dataclass
from types import TracebackType
from typing import NoReturn, Self

from hailmap.errors import InputError
from hailmap.reading.parse.schemas import Roles

UNKNOWN = "COLUMN"
"""Offered for a role that no column fits."""


@dataclass(frozen=True)
class Doubt:
    """One thing that a table leaves open. See `Doubts.add`."""

    cause: str
    columns: Roles
    option: str
    otherwise: str


class Doubts:
    """A context manager that ends in one `InputError` if any doubt was added.

    Whoever adds a doubt goes on with the likeliest answer, so that the later checks run too.
    An `InputError` from one of those joins the message.

    Args:
        name: The table's name.
        given: The user's `--columns`. The message repeats it, since that option is given once.
    """

    def __init__(self, name: str, given: str | None) -> None:
        self.name = name
        self.given = [pair.strip() for pair in (given or "").split(",") if pair.strip()]
        self.open: list[Doubt] = []

    def add(
        self, cause: str, columns: Roles | None = None, option: str = "", otherwise: str = ""
    ) -> None:
        """Note a doubt.

        Args:
            cause: What is open, as a clause.
            columns: The likeliest column for some roles.
            option: Another option that settles it.
            otherwise: A sentence on what to give if the likeliest answer is wrong.
        """
        self.open.append(Doubt(cause, columns or {}, option, otherwise))

    def withdraw(self, *roles: str) -> None:
        """Forget the doubts about some roles, which the table may turn out not to need."""
        self.open = [doubt for doubt in self.open if not doubt.columns.keys() & roles]

    @property
    def columns(self) -> Roles:
        """The likeliest column of each role that is in doubt."""
        return {role: column for doubt in self.open for role, column in doubt.columns.items()}

    @property
    def all_offered(self) -> bool:
        """Whether every role that is needed has a column, if only a likely one."""
        return UNKNOWN not in self.columns.values()

    def __bool__(self) -> bool:
        return bool(self.open)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        if self and isinstance(error, InputError | None):
            self.refuse(error)

    def refuse(self, error: InputError | None = None) -> NoReturn:
        """Raise the one error that names every doubt, and another `error` too."""
        causes = "; ".join(doubt.cause for doubt in self.open)
        alternatives = dict.fromkeys(doubt.otherwise for doubt in self.open)
        sentences = [f"{self.name}: {causes}.", self._remedy(), *alternatives]
        if error:
            sentences.append(f"Also, {str(error).removeprefix(f'{self.name}: ')}")
        self.open = []
        raise InputError(" ".join(filter(None, sentences))) from None

    def _remedy(self) -> str:
        options = [doubt.option for doubt in self.open if doubt.option]
        if self.columns:
            kept = [pair for pair in self.given if pair.split("=")[0].strip() not in self.columns]
            offered = [f"{role}={column}" for role, column in self.columns.items()]
            options = [f"--columns {','.join(kept + offered)}", *options]
        condition = " if that is right" if self.all_offered else ""
        return f"Give {' '.join(options)}{condition}."
