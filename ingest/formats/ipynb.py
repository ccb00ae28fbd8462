"""A Jupyter notebook: its text, its code, and the text and tables that the code put out."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ingest.formats import Page, html, markdown, writing
from ingest.formats.text import COLOUR_CODE, decode

_LONGEST_OUTPUT = 5000  # More is a log, which would crowd out the notebook's own words.


def parse(data: bytes) -> Page:
    notebook = json.loads(decode(data))
    language = notebook.get("metadata", {}).get("language_info", {}).get("name", "")
    unread: dict[str, None] = {}
    parts = (
        part
        for cell in notebook["cells"]
        for part in _cell(cell, re.sub(r"\W", "", language), unread)
    )
    return Page("\n\n".join(filter(None, parts)), unread=tuple(unread))


def _cell(cell: dict[str, Any], language: str, unread: dict[str, None]) -> Iterator[str]:
    tags = {each.replace("_", "-") for each in cell.get("metadata", {}).get("tags", ())}
    if "remove-cell" in tags:
        return
    written = "".join(cell.get("source", ""))
    if cell["cell_type"] == "markdown":
        yield markdown.as_seen(written)
    elif "remove-input" not in tags:
        yield writing.joined(writing.code_block(written, language))
    for output in () if "remove-output" in tags else cell.get("outputs", ()):
        forms = {kind: "".join(map(str, each)) for kind, each in output.get("data", {}).items()}
        if "text/html" in forms:
            yield html.to_markdown(forms["text/html"])
        elif "text/markdown" in forms:
            yield markdown.as_seen(forms["text/markdown"])
        elif not any(kind.startswith("image/") for kind in forms):
            text = COLOUR_CODE.sub("", forms.get("text/plain") or "".join(output.get("text", "")))
            if len(text) > _LONGEST_OUTPUT:
                text = text[:_LONGEST_OUTPUT].rpartition("\n")[0]
                unread["the rest of a long output"] = None
            yield writing.joined(writing.code_block(text))
