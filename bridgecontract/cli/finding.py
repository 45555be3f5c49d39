"""Finding the contracts that a command is given, so that none drops out unnoticed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from bridgecontract.base.errors import BridgeError, require
from bridgecontract.base.files import naming_file
from bridgecontract.cli.console import complain
from bridgecontract.contract import Contract, load
from bridgecontract.reports.checked import Unreadable


class Contracts:
    """Every readable contract among files and folders. The rest are reported and collected."""

    def __init__(self, given: Sequence[Path]) -> None:
        self._given = given
        self.unreadable: list[Unreadable] = []

    def __iter__(self) -> Iterator[tuple[Path, Contract]]:
        for path in dict.fromkeys(file for each in self._given for file in self._files_of(each)):
            with self._reading(path):
                yield path, load(path)

    def _files_of(self, given: Path) -> Iterator[Path]:
        with self._reading(given):
            files = list(self._files_under(given, set())) if given.is_dir() else [given]
            require(files, f"{given}: this folder holds no .json file")
            yield from files

    def _files_under(self, folder: Path, visited: set[Path]) -> Iterator[Path]:
        """Links are followed. One that leads nowhere may have stood for contracts, so it counts."""
        visited.add(folder.resolve())
        for path in sorted(folder.iterdir()):
            with self._reading(path):
                if path.is_dir():
                    if path.resolve() not in visited:
                        yield from self._files_under(path, visited)
                elif path.suffix.lower() == ".json" or not path.exists():
                    yield path

    @contextmanager
    def _reading(self, path: Path) -> Iterator[None]:
        try:
            with naming_file(path, "read"):
                yield
        except BridgeError as error:
            complain(error)
            self.unreadable.append(Unreadable(str(path), str(error).removeprefix(f"{path}: ")))
