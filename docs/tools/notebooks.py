"""Running the notebooks, in an empty folder and with nothing of the machine left in them."""

from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient

from docs.tools import ROOT

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


def with_fresh_outputs(path: Path) -> nbformat.NotebookNode:
    notebook = nbformat.read(path, as_version=4)
    with TemporaryDirectory() as folder:
        resources = {"metadata": {"path": folder}}
        NotebookClient(
            notebook, timeout=300, record_timing=False, coalesce_streams=True, resources=resources
        ).execute()
    notebook.metadata.language_info = {"name": "python"}
    return notebook
