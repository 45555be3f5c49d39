"""Every notebook runs, with the assertions that back its prose, and is stored fit to read."""

import re

import nbformat
import pytest

from docs.tools.notebooks import NOTEBOOKS, with_fresh_outputs

MOST_BYTES = 300_000

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def read(path):
    return nbformat.read(path, as_version=4)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def assert_clean_outputs(notebook):
    """There is a plot, and no error or warning: those also carry the paths of a machine."""
    outputs = [output for cell in code_cells(notebook) for output in cell.outputs]
    assert [o for o in outputs if o.output_type == "error" or o.get("name") == "stderr"] == []
    assert any("image/png" in output.get("data", {}) for output in outputs)


@each_notebook
def test_it_runs_in_an_empty_folder(path):
    assert_clean_outputs(with_fresh_outputs(path))


@each_notebook
def test_it_is_stored_small_with_the_outputs_of_one_run(path):
    notebook = read(path)
    cells = code_cells(notebook)
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert not any("execution" in cell.metadata for cell in cells)
    assert path.stat().st_size <= MOST_BYTES
    assert_clean_outputs(notebook)


@each_notebook
def test_its_links_lead_somewhere(path):
    prose = "\n".join(cell.source for cell in read(path).cells if cell.cell_type == "markdown")
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert targets
    assert [target for target in targets if not (path.parent / target).exists()] == []
