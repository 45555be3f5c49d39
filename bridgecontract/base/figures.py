"""Making and saving a matplotlib figure, with no window and no global state."""

import io
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from bridgecontract.base.errors import needs_extra, require
from bridgecontract.base.files import FilePath
from bridgecontract.base.outputs import write_output

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("png", "svg", "pdf")


def new_figure(*, width: float, height: float) -> "Figure":
    with needs_extra("plot"):
        from matplotlib.figure import Figure

    figure = Figure(figsize=(width, height), dpi=130, layout="constrained")
    # A notebook has no way of its own to show a figure until pyplot has drawn one.
    vars(figure)["_repr_png_"] = partial(_rendered, figure, "png")
    return figure


def save_figure(figure: "Figure", path: FilePath) -> None:
    """Write the figure in the format that the file's name ends with."""
    ending = Path(path).suffix.lower().removeprefix(".")
    require(ending in FORMATS, f"{path}: end a plot's name with .png, .svg or .pdf")
    write_output(path, _rendered(figure, ending))


def _rendered(figure: "Figure", form: str) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=form)
    return content.getvalue()
