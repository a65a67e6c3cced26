"""Names the failures of the machine that pass, so that they are not reported as bugs."""

import errno
import sqlite3

from sqlalchemy import exc

from prevalent.errors import PrevalentError, UnavailableError

_FULL = "The disk is full, so nothing was stored. Free some space and try again."


def explain(error: BaseException) -> PrevalentError | None:
    """The error to show for a failure, or None if it is a bug."""
    if isinstance(error, PrevalentError):
        return error
    if isinstance(error, MemoryError):
        return UnavailableError("The service ran out of memory. Send fewer rows, or give it more memory.")
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return UnavailableError(_FULL)
    if isinstance(error, OSError) and error.errno in (errno.EROFS, errno.EACCES, errno.EIO, errno.ESTALE):
        return UnavailableError(
            f"A file cannot be used ({error.strerror}). Check the registry's volume and owner."
        )
    if isinstance(
        error, exc.OperationalError | exc.InterfaceError | exc.TimeoutError | sqlite3.OperationalError
    ):
        cause = getattr(error, "orig", error)
        if (
            getattr(cause, "sqlite_errorname", "") == "SQLITE_FULL"
            or getattr(cause, "sqlstate", "") == "53100"
        ):
            return UnavailableError(_FULL)
        return UnavailableError(
            "The database cannot be reached or written. Check it and its disk, and try again."
        )
    return explain(error.__cause__) if error.__cause__ else None
