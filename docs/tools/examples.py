"""Runs the examples of a page, and compares what they print with what the page shows.

Blocks run in order in one folder. A block with `title="NAME"` is saved under that name. A `text`
block straight after a `python` block shows what that prints. In a `console` block, the lines under
a `$` command show its output, and `# exits 1` after the command gives its status. A line of `...`
stands for any lines. Times, digests and numbers under 1e-6 vary, so they are not compared.
"""

import io
import os
import re
import subprocess
import sys
from contextlib import chdir, redirect_stdout
from difflib import SequenceMatcher
from pathlib import Path

SKIP = "..."
_BLOCK = re.compile(r'^```(\w+)(?: title="(\S+)")?\n(.*?)^```$', re.DOTALL | re.MULTILINE)
_COMMAND = re.compile(r"^(\$ (?:.*\\\n)*.*\n)((?:(?!\$ ).*\n)*)", re.MULTILINE)
_TIME, _DIGEST = r"\d{4}-\d\d-\d\d|\d\d:\d\d(:[\d.]+)?", r"(?<![\w.])[0-9a-f]{12,64}\b"
_ROUNDING_NOISE = r"[\d.]+e-(0[7-9]|[1-9]\d)"
_CHANGING = re.compile("|".join([_TIME, _DIGEST, _ROUNDING_NOISE]))


def has_examples(page: Path) -> bool:
    return any(kind in ("python", "console") for kind, _, _ in _BLOCK.findall(_text(page)))


def with_real_output(page: Path, folder: Path) -> str:
    """The page's text, with any output that is out of date replaced by the real one."""
    namespace = {"__name__": "__main__"}
    printed: dict[int, str] = {}  # by the position at which its block would start

    def run(block: re.Match[str]) -> str:
        kind, title, body = block.groups()
        if title:
            Path(title).write_text(body, encoding="utf-8")
        elif kind == "python":
            with redirect_stdout(io.StringIO()) as output:
                exec(compile(body, str(page), "exec"), namespace)
            printed[block.end() + len("\n\n")] = output.getvalue()
        elif kind == "text":
            assert block.start() in printed, f"{page.name}: no example prints this:\n{body}"
            return f"```text\n{shown(body, printed[block.start()])}```"
        elif kind == "console":
            return f"```console\n{_COMMAND.sub(_run_command, body)}```"
        return block[0]

    text = _text(page)
    with chdir(folder):
        return _BLOCK.sub(run, text)


def shown(old: str, real: str) -> str:
    """`old` if it is true to the output, or else the lines most like it, skipping as it did."""
    lines = [line.rstrip() for line in real.splitlines()]
    wanted = old.splitlines()
    pattern = "".join(r"(?:.*\n)*?" if x == SKIP else re.escape(_steady(x)) + "\n" for x in wanted)
    if re.fullmatch(pattern, "".join(_steady(line) + "\n" for line in lines)):
        return old
    if SKIP not in wanted:
        return "".join(line + "\n" for line in lines)
    kept, start = [], 0
    for part in filter(None, re.split(r"^\.\.\.\n", old, flags=re.MULTILINE)):
        size = part.count("\n")
        first = max(
            range(start, max(start, len(lines) - size) + 1),
            key=lambda at: sum(map(_likeness, part.splitlines(), lines[at:])),
        )
        kept += [SKIP] * (first > start) + lines[first : first + size]
        start = first + size
    return "".join(line + "\n" for line in kept + [SKIP] * (start < len(lines)))


def _run_command(step: re.Match[str]) -> str:
    command, old = step.groups()
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        command.removeprefix("$ "),
        shell=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        env=os.environ | {"PATH": path},
    )
    status = re.search(r"# exits (\d)", command)
    assert done.returncode == (int(status[1]) if status else 0), command + done.stdout
    return command + (old and shown(old, done.stdout))


def _likeness(old: str, new: str) -> float:
    """By the words of two lines, since it is mostly their numbers that change."""
    return SequenceMatcher(None, *(re.findall(r"[^\W\d]+", line) for line in (old, new))).ratio()


def _steady(line: str) -> str:
    return _CHANGING.sub("*", line)


def _text(page: Path) -> str:
    return page.read_text(encoding="utf-8")
