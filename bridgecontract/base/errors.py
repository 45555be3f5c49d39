"""The errors that the library raises."""

from collections.abc import Iterator
from contextlib import contextmanager


class BridgeError(Exception):
    """Base of every error that the library raises."""


class InputError(BridgeError, ValueError):
    """An argument or a file that cannot be used as given."""


class UnsupportedModelError(BridgeError):
    """A model for which the requested quantity has no proven bound."""


class MissingExtraError(BridgeError, ImportError):
    """An optional dependency that is not installed."""


def require(condition: object, message: str) -> None:
    """Raise `InputError` unless the condition holds. Phrase it so that NaN makes it false."""
    if not condition:
        raise InputError(message)


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import inside the block into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"this needs the package {error.name}. "
            f'In your clone of bridgecontract, run: pip install ".[{extra}]"'
        ) from error
