"""The one tree of errors. Each message names the cause and, where there is one, the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class PrevalentError(Exception):
    """Anything that Prevalent refuses or fails to do on purpose."""


class BadInputError(PrevalentError, ValueError):
    """The data or options cannot give an answer."""


class TooLargeError(BadInputError):
    """The input is past a size limit."""


class NotFoundError(PrevalentError):
    """No such model, version, alias, job, stream or batch."""


class ConflictError(PrevalentError):
    """The request contradicts what is stored."""


class ForbiddenError(PrevalentError):
    """The caller may not do this."""


class DamagedError(PrevalentError):
    """Something stored cannot be read."""


class UnavailableError(PrevalentError):
    """A passing failure, such as overload or a database outage; the request may be retried."""


def quote(value: object, width: int = 60) -> str:
    """A user's value, escaped and shortened so that it is safe in a message or a log line."""
    text = str(value)
    return repr(text if len(text) <= width else text[: width - 3] + "...")


def listing(values: Iterable[object], most: int = 8) -> str:
    """The first few of a user's values, quoted."""
    items = list(values)
    shown = ", ".join(quote(item, 40) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence that points to the known name most like `name`; empty if none is known."""
    match = get_close_matches(name[:100], list(known)[:5000], n=1, cutoff=0)
    return f" The nearest is {quote(match[0])}." if match else ""
