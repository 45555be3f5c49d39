"""What is said about a keyword, from which its signature, set-up key and option all follow."""

import difflib
import inspect
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, TypeVar, get_args

from bridgecontract.base.errors import InputError, require
from bridgecontract.base.record import Text

Call = TypeVar("Call", bound=Callable[..., Any])
Holds = Literal["numbers", "names", "either", "keys"]
Panel = Literal["Columns", "Decision", "Claims", "Rows", "Reading", "Release"]


@dataclass(frozen=True, eq=False)
class Keyword:
    """The annotation of one keyword of the certify calls."""

    panel: Panel
    metavar: str
    help: str
    stored: Any = Text
    """Its type in a set-up file."""
    typed: Any = str
    """Its type on the command line. A list is an option that can be repeated."""
    singular: str | None = None
    """Its key among a set-up's columns, and its first spelling as an option."""
    holds: Holds | None = None
    """For a column of the rows."""
    needs: str | None = None
    """The argument without which it does not apply."""
    is_path: bool = False


@cache
def keywords_of(options: type) -> dict[str, Keyword]:
    """The keywords that a TypedDict declares."""
    return {name: get_args(hint)[1] for name, hint in options.__annotations__.items()}


def checked_keywords(given: Mapping[str, Any], options: type, known: type) -> dict[str, Any]:
    """Those that are not None. One that is misspelled, or is for another call, is refused."""
    declared = keywords_of(options)
    for name, value in given.items():
        if name not in declared and name in keywords_of(known):
            require(value is None, f"{name}= does not apply to this call. Leave it out")
        elif name not in declared:
            close = [each for each in declared if each.endswith(f"_{name.removesuffix('s')}")]
            close = close or difflib.get_close_matches(name, declared, n=1)
            hint = f"Did you mean {close[0]}=?" if close else "help() lists the call's keywords."
            raise InputError(f"unknown keyword {name}=. {hint}")
    return {name: value for name, value in given.items() if value is not None}


def spelled_out(call: Call) -> Call:
    """Show each keyword of `**keywords: Unpack[...]` in a call's signature and its help."""
    signature = inspect.signature(call)
    *own, packed = signature.parameters.values()
    (options,) = get_args(packed.annotation)
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, hint in options.__annotations__.items()
        for kind in get_args(hint)[:1]
    ]
    lines = (
        textwrap.fill(f"{name}: {each.help}", 96, initial_indent=" " * 4, subsequent_indent=" " * 8)
        for name, each in keywords_of(options).items()
    )
    call.__signature__ = signature.replace(parameters=[*own, *shared])  # type: ignore[attr-defined]
    call.__doc__ = "\n".join([inspect.getdoc(call) or "", "", "Keyword Args:", *lines])
    return call
