"""AsciiDoc's comments, conditions and attributes, which are settled before its blocks are read."""

import re
from dataclasses import dataclass, field

from ingest.formats.asciidoc.inline import filled_in
from knowledge.errors import FormatError

VERBATIM = re.compile(r"-{4,}|\.{4,}|```\w*")

_ATTRIBUTE = re.compile(r":(!?)([\w-]+)(!?):(?:\s+(.*))?")
_CONDITION = re.compile(r"(ifdef|ifndef|ifeval|endif)::([\w,+-]*)\[(.*)\]")
_LONGEST_VALUE = 2000
_GROWTH = 20


@dataclass
class Source:
    """The lines that are left, and what the page says of itself."""

    lines: list[str] = field(default_factory=list)
    attributes: dict[str, str] = field(default_factory=dict)
    unread: dict[str, None] = field(default_factory=dict)


def read(text: str) -> Source:
    source, room = Source(), len(text) * _GROWTH + 10_000
    closer, holds = "", [True]  # The end of a comment or of code, and each open condition.
    for line in map(str.rstrip, text.split("\n")):
        if closer:
            source.lines += [line] if holds[-1] and not closer.startswith("/") else []
            closer = "" if line == closer else closer
        elif re.fullmatch("/{4,}", line):
            closer = line
        elif condition := _CONDITION.fullmatch(line):
            is_met = holds[-1] and _is_met(condition, source)
            if condition[1] == "endif":
                holds = holds[:-1] or [True]
            elif condition[3] and condition[1] != "ifeval":
                _add(condition[3] if is_met else "//", source)
            else:
                holds.append(is_met)
        elif holds[-1]:
            _add(line, source)
            if VERBATIM.fullmatch(line) and not _underlines(line, source.lines):
                closer = "```" if line.startswith("`") else line
            if (room := room - len("".join(source.lines[-1:]))) < 0:
                raise FormatError("its attributes would make far more text than it holds")
    return source


def _underlines(line: str, lines: list[str]) -> bool:
    """In the older style, a line of hyphens under a heading is about as long as the heading."""
    above = lines[-2] if lines[1:] else ""
    return line[0] == "-" and above[:1].isalnum() and abs(len(above) - len(line)) < 2


def _add(line: str, source: Source) -> None:
    if line.startswith("//"):
        return
    if line.startswith("include::"):
        source.unread["files that it includes"] = None
    elif not (defined := _ATTRIBUTE.fullmatch(line)):
        source.lines.append(filled_in(line, source.attributes))
    elif defined[1] or defined[3]:
        source.attributes.pop(defined[2].lower(), None)
    else:
        value = filled_in((defined[4] or "")[:_LONGEST_VALUE], source.attributes)
        source.attributes[defined[2].lower()] = value[:_LONGEST_VALUE]


def _is_met(condition: re.Match[str], source: Source) -> bool:
    if condition[1] == "ifeval":
        compared = filled_in(condition[3], source.attributes).replace('"', "").replace("'", "")
        if sides := re.fullmatch(r"(.*?) *([=!])= *(.*)", compared):
            return (sides[1] == sides[3]) == (sides[2] == "=")
        source.unread["text under a condition"] = None
        return False
    names = [each in source.attributes for each in re.split("[,+]", condition[2].lower())]
    return (all(names) if "+" in condition[2] else any(names)) == (condition[1] == "ifdef")
