"""`pip` for an image that has none. It installs nothing: it says what is there, and how an operator adds the rest."""

from __future__ import annotations

import re
import sys
from importlib import import_module, metadata, util

ADVICE = (
    "Nothing can be installed here, since there is no network. An operator adds a package to the image with "
    "`brz image build --requirements FILE`; another profile may have it already. `pip list` shows what this one has."
)
OPTIONS_WITH_VALUE = {
    "-i", "--index-url", "--extra-index-url", "-f", "--find-links", "-c", "--constraint", "--trusted-host",
    "--progress-bar", "--root-user-action", "--upgrade-strategy", "--only-binary", "--no-binary", "--timeout",
    "--retries", "--cache-dir",
}  # fmt: skip


def requirements(words: list[str]) -> list[str]:
    found, rest = [], iter(words)
    for word in rest:
        if word.startswith(("-r", "--requirement")) and (match := re.fullmatch(r"(?:-r|--requirement=?)(.*)", word)):
            with open(match[1] or next(rest, ""), encoding="utf-8-sig") as file:
                for line in filter(None, (re.sub(r"(^|\s)#.*", "", line).strip() for line in file)):
                    found += requirements(line.split()) if line.startswith("-") else [line]
        elif word in OPTIONS_WITH_VALUE:
            next(rest, "")
        elif not word.startswith("-"):
            found.append(word)
    return found


def problem(text: str, extra: str = "") -> str:
    """Say why the image does not satisfy a requirement, if it does not."""
    try:
        wanted = import_module("packaging.requirements").Requirement(text)
    except ImportError:
        wanted = None
    except ValueError:
        return f"{text} is not the name of an installed package"
    if wanted and wanted.marker and not wanted.marker.evaluate({"extra": extra}):
        return ""
    name = wanted.name if wanted else re.split(r"[^\w.-]", text)[0]
    try:
        version = metadata.version(name or text)
    except metadata.PackageNotFoundError:
        # A module's name will do for its package's, such as sqlite3 or PIL.
        spec = text.isidentifier() and util.find_spec(text)
        return "" if spec and spec.origin or text == "pip" else f"{text} is not in this image"
    if not (wanted.specifier.contains(version, prereleases=True) if wanted else text in (name, f"{name}=={version}")):
        return f"{text} was asked for, and this image has {name} {version}"
    needs = metadata.requires(name) or []
    problems = (problem(need, extra) for extra in (wanted.extras if wanted else ()) for need in needs)
    return next(filter(None, problems), "")


def install(words: list[str]) -> int:
    problems = {text: problem(text) for text in requirements(words)}
    quiet = any(re.fullmatch(r"-[Uq]*q[Uq]*|--quiet", word) for word in words)
    for text, reason in problems.items():
        if reason:
            print(f"ERROR: {reason}.", file=sys.stderr)
        elif not quiet:
            print(f"Requirement already satisfied: {text}")
    if not problems:
        raise ValueError("Name a package to install")
    if any(problems.values()):
        print(ADVICE, file=sys.stderr)
    return int(any(problems.values()))


def main(words: list[str]) -> int:
    command = next((word for word in words if not word.startswith("-")), "")
    words = [word for word in words if word is not command]
    if command == "install":
        return install(words)
    if command in ("list", "freeze"):
        form = "{}=={}" if command == "freeze" else "{:30} {}"
        lines = {form.format(package.metadata["Name"], package.version) for package in metadata.distributions()}
        sys.stdout.writelines(line + "\n" for line in sorted(lines, key=str.lower))
    elif command == "show":
        for name in requirements(words):
            fields = metadata.metadata(name)
            print(f"Name: {fields['Name']}\nVersion: {fields['Version']}")
    elif words in (["--version"], ["-V"]):
        print("pip (a stand-in that installs nothing)")
    else:
        raise ValueError("This pip has only install, list, freeze and show")
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except (OSError, ValueError, metadata.PackageNotFoundError) as error:
        sys.exit(f"ERROR: {error}.\n{ADVICE}")
