"""What can go wrong, in the server's own words."""

import re
import sys
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

_ACTS_ON_TERMINAL = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")


def plain(text: object) -> str:
    """The text, with what a terminal would act on spelt out."""
    return _ACTS_ON_TERMINAL.sub(lambda match: f"\\u{ord(match[0]):04x}", str(text))


def describe(fault: Mapping[str, Any]) -> str:
    return plain(f"{fault['pointer']}: {fault['detail']}" if fault.get("pointer") else fault["detail"])


class RaykilnError(Exception):
    """`status` is the HTTP status, if there was one. Each of `errors` has a `detail`, and a `pointer` into the job."""

    def __init__(self, message: str, status: int | None = None, errors: Sequence[Mapping[str, Any]] = ()) -> None:
        super().__init__("\n".join([plain(message), *map(describe, errors[1:])]))
        self.status = status
        self.errors = list(errors)

    def __reduce__(self) -> tuple[Any, ...]:
        return Exception.__new__, (type(self), *self.args), self.__dict__


class InvalidJobError(RaykilnError):
    """The job, one of its files or a parameter is wrong."""


class JobFailedError(InvalidJobError):
    """The job was accepted, and then failed."""


class JobCancelledError(RaykilnError):
    """The job was cancelled before it was done."""


class AccessError(RaykilnError):
    """The token is missing or wrong, or may not do that."""


class NotFoundError(RaykilnError):
    """There is no such job or result, or not in the job's present state."""


class LimitError(RaykilnError):
    """The user's queue or disk on the server is full."""


class UnreachableError(RaykilnError):
    """The server does not answer."""


class RenderWarning(UserWarning):
    """Something was left out of the picture."""


ERROR_OF_STATUS: dict[int, type[RaykilnError]] = {
    **dict.fromkeys((400, 413, 422), InvalidJobError),
    **dict.fromkeys((401, 403), AccessError),
    **dict.fromkeys((404, 409), NotFoundError),
    **dict.fromkeys((429, 507), LimitError),
    **dict.fromkeys((502, 503, 504), UnreachableError),
}


def warn(message: str) -> None:
    """Attributed to the first caller outside the package."""
    level = 1
    while sys._getframe(level - 1).f_globals.get("__package__") == __package__ and sys._getframe(level - 1).f_back:
        level += 1
    warnings.warn(plain(message), RenderWarning, stacklevel=level)
