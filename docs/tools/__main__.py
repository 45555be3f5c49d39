"""`python -m docs.tools` brings the generated pages and all shown output up to date."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat

from docs.tools import PAGES, ROOT
from docs.tools.examples import has_examples, with_real_output
from docs.tools.notebooks import NOTEBOOKS, with_fresh_outputs
from docs.tools.pictures import take_pictures
from docs.tools.reference import generated_pages

TUTORIAL = ROOT / "docs" / "tutorial.md"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m docs.tools", description=__doc__)
    parser.add_argument("pages", nargs="*", type=Path, help="run the examples of these pages only")
    parser.add_argument("--pictures", action="store_true", help="also take the screenshots again")
    parser.add_argument("--notebooks", action="store_true", help="also run the notebooks again")
    arguments = parser.parse_args()
    for page, text in generated_pages().items():
        _update(page, text)
    for page in filter(has_examples, [each.resolve() for each in arguments.pages] or PAGES):
        with TemporaryDirectory() as folder:
            _update(page, with_real_output(page, Path(folder)))
            if arguments.pictures and page == TUTORIAL:
                take_pictures(Path(folder, "report.html"))
    for notebook in NOTEBOOKS * arguments.notebooks:
        _update(notebook, nbformat.writes(with_fresh_outputs(notebook)) + "\n")


def _update(page: Path, text: str) -> None:
    if not page.exists() or page.read_text(encoding="utf-8") != text:
        page.write_text(text, encoding="utf-8")
        print(f"updated {page.relative_to(ROOT)}")


main()
