"""The few of IPython's magics that an image without it has."""

from __future__ import annotations

import os
import sys
import time

from . import commands

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

MAGIC_LINE = r"(\s*(?:[\w.,()\[\] ]+=\s*)?)(!!|!|%(?=[a-zA-Z])|(?=pip3? install ))(.*)"
HELP_LINE = r"(\s*)(?:\?+[\w.]+|[\w.]+\?+)\s*"
FIELD = r"\{\{|\}\}|\$\$|(?<!\$)\{([^{}]+)\}|\$([a-zA-Z_]\w*)"


class UsageError(Exception):
    """A magic that is not here, or is misused. sandbox/hint.go makes a hint of "needs IPython"."""


def rewrite(source: str, number: int) -> str:
    """Return the cell with a call in place of the magic on that line. If there is none, the cell is unchanged."""
    import re

    if cell := re.match(r"\s*%%(\w+)(.*)\n?", source):
        return f"_magic({'%%' + cell[1]!r}, {cell[2].strip()!r}, {source[cell.end() :]!r})"
    lines = source.split("\n")
    if indent := re.match(r"[ \t]*", next(filter(str.strip, lines), ""))[0]:  # type: ignore[index]
        return "\n".join(line.removeprefix(indent) for line in lines)
    if not 0 < number <= len(lines):
        return source
    first = last = number - 1
    while lines[last].endswith("\\") and last + 1 < len(lines):
        last += 1
    line = " ".join(part.removesuffix("\\") for part in lines[first : last + 1])
    if match := re.fullmatch(MAGIC_LINE, line):
        before, mark, rest = match.groups()
        name, _, rest = rest.partition(" ") if mark == "%" else ("", "", rest)
        name = "%" + name if name else "!!" if mark == "!!" or "=" in before else "!"
        call = f"{before}_magic({name!r}, {rest.strip()!r})"
    elif match := re.fullmatch(HELP_LINE, line):
        call = f"{match[1]}_magic('%pinfo', '')"
    else:
        return source
    return "\n".join([*lines[:first], call, *[""] * (last - first), *lines[last + 1 :]])


class Magics:
    def __init__(self, namespace: dict[str, Any], evaluate: Callable[[str, str], object]) -> None:
        self.namespace = namespace
        self.evaluate = evaluate
        self.table: dict[str, Callable[..., object]] = {
            "!": self.system,
            "!!": lambda line: commands.output_of(line).splitlines(),
            "%pip": lambda line: self.system(f"pip {line}"),
            "%ls": lambda line: self.system(f"ls {line}"),
            "%cd": change_folder,
            "%pwd": lambda _: os.getcwd(),
            "%env": environment,
            "%time": self.time,
            "%matplotlib": lambda _: None,  # figures are always inline
            "%config": lambda _: None,  # there is nothing of IPython's to configure
            "%%time": lambda _, body: self.time(body),
            "%%bash": lambda line, body: script("bash", line, body),
            "%%sh": lambda line, body: script("sh", line, body),
            "%%writefile": write_file,
        }

    def call(self, name: str, line: str, *body: str) -> object:
        if name not in self.table:
            known = ", ".join(name for name in self.table if name.startswith("%"))
            raise UsageError(f"`{name}` needs IPython, which this image lacks. It has ! lines, {known}.")
        if name != "%time":
            line = expand(line, {**self.namespace, **sys._getframe(1).f_locals})
        return self.table[name](line, *body)

    def system(self, line: str) -> None:
        self.namespace["_exit_code"] = commands.run(line)

    def time(self, code: str) -> object:
        wall, cpu = time.perf_counter(), time.process_time()
        value = self.evaluate(code, "<timed code>")
        print(f"CPU times: total: {time.process_time() - cpu:.3g} s\nWall time: {time.perf_counter() - wall:.3g} s")
        return value


def expand(line: str, names: dict[str, Any]) -> str:
    """Fill in {expression} and $name where Python knows them, and leave the rest to the shell."""
    import re

    def fill(match: re.Match[str]) -> str:
        if match[2]:
            quoted = line.count("'", 0, match.start()) % 2
            return str(names[match[2]]) if match[2] in names and not quoted else match[0]
        try:
            return str(eval(match[1], names)) if match[1] else match[0][0]
        except Exception:
            return match[0]

    return re.sub(FIELD, fill, line)


def change_folder(line: str) -> None:
    os.chdir(os.path.expanduser(line.strip("'\"") or "~"))
    print(os.getcwd())


def environment(line: str) -> object:
    name, setting, value = line.partition("=" if "=" in line else " ")
    if not setting:
        return os.environ[name] if name else dict(os.environ)
    os.environ[name.strip()] = value.strip()
    print(f"env: {name.strip()}={value.strip()}")
    return None


def script(shell: str, line: str, body: str) -> None:
    import subprocess

    if line:
        raise UsageError(f"`%%{shell} {line}` needs IPython, which this image lacks. Leave out the options.")
    if code := subprocess.run([shell], input=body.encode()).returncode:
        raise subprocess.CalledProcessError(code, shell)


def write_file(line: str, body: str) -> None:
    import shlex

    words = shlex.split(line)
    names = [word for word in words if word not in ("-a", "--append")]
    if len(names) != 1:
        raise UsageError("give %%writefile one file's name, and -a to append")
    path, append = os.path.expanduser(names[0]), words != names
    print(("Appending to" if append else "Overwriting") if os.path.exists(path) else "Writing", path)
    with open(path, "a" if append else "w", encoding="utf-8") as file:
        file.write(body if body.endswith("\n") else body + "\n")
