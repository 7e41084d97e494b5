"""The exceptions whose messages are meant for users."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

#: Control characters, line separators, the codes that reorder text, and undecodable bytes.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class FlickerError(Exception):
    """An error that the user can fix, such as a missing or damaged file.

    Args:
        *args: The message: one line that names the cause.

    Example:
        >>> try:
        ...     flicker.open_results("missing.poses.h5")
        ... except flicker.FlickerError as error:
        ...     print(error)
        missing.poses.h5: no such file
    """


class UsageError(FlickerError, ValueError):
    """An option or an argument is invalid, whatever the files contain."""


def reason(error: BaseException) -> str:
    """The cause of a library's exception in one line, without the errno and the path."""
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return " ".join(text.split())


def require_extra(extra: str, *modules: str) -> None:
    """Raise unless the modules that an optional part of flicker needs are installed."""
    for module in modules:
        if find_spec(module) is None:
            raise FlickerError(
                f'this needs {module}; in flicker\'s folder, run: pip install ".[{extra}]"'
            )


def printable(text: object) -> str:
    """Text such as a file's name, with whatever could act on a terminal written as an escape."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(text))


@contextmanager
def plugin_failures(message: str) -> Iterator[None]:
    """Turn any failure of a plugin's code into one line that begins with `message`."""
    try:
        yield
    except FlickerError:
        raise
    except (Exception, SystemExit) as error:  # a plugin can fail in any way
        raise FlickerError(f"{message}: {reason(error)}") from error
