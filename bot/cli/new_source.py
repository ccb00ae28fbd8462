"""Add an example of a source's table to the settings file, for `footnote init --source`."""

import re
from importlib.resources import files
from pathlib import Path

from knowledge.errors import UsageError
from knowledge.settings import nearest


def examples() -> dict[str, str]:
    """By kind, each a table in TOML."""
    text = (files("bot.cli") / "sources.example.toml").read_text(encoding="utf-8")
    return {re.findall(r'type = "(\w+)"', each)[0]: each.strip() for each in text.split("\n\n")}


def example_of(kind: str) -> str:
    if kind not in (known := examples()):
        raise UsageError(
            f'There is no kind "{kind}". Did you mean "{nearest(kind, known)}"? '
            f"The kinds are {', '.join(sorted(known))}."
        )
    return known[kind]


def add(file: Path, table: str) -> str:
    """Append it as a comment, so that the settings hold until it is filled in. Say what is next."""
    try:
        written, name = file.read_bytes(), re.findall(r"\[(.*)\]", table)[0]
        free = next(
            each
            for each in (name, *(f"{name}{n}" for n in range(2, len(written) + 3)))
            if f"[{each}]".encode() not in written
        )
        lines = table.replace(name, free, 1).splitlines()
        with file.open("a", encoding="utf-8") as opened:
            opened.write("\n\n" + "".join(f"# {each}\n" for each in lines))
    except OSError as error:
        raise UsageError(f"{file} cannot be written ({error.strerror}).") from error
    return (
        f"Added [{free}] to the end of {file}, as a comment.\n\n"
        f"1. {lines[1].removeprefix('# ')}\n"
        '2. Fill in the table, and take the first "# " off each of its lines.\n'
        "3. Run `footnote doctor`, then `footnote sync`."
    )
