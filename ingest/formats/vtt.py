"""WebVTT captions, such as a meeting's transcript, as what each speaker said."""

import re
from collections.abc import Iterator
from html import unescape
from itertools import groupby

from ingest.formats import Page, writing
from ingest.formats.text import decode
from ingest.formats.writing import Block

_TIMING = re.compile(r"(?:(\d{1,4}):)?(\d\d?):(\d\d)[.,]\d+\s+-->")
_VOICE = re.compile(r"<v(?:\.[\w.-]+)?\s+([^>]{1,100})>")
_TAG = re.compile(r"</?(?:[cibuv]|ruby|rt|lang)(?:[.\s][^>]{0,200})?>|<[\d:.]{1,20}>")
_SECTION_SECONDS = 300


def parse(data: bytes) -> Page:
    text = decode(data).lstrip()
    if not text.startswith("WEBVTT"):
        raise ValueError("not WebVTT")
    blocks: list[Block] = []
    for _, section in groupby(_lines(text), lambda line: line[0] // _SECTION_SECONDS):
        lines = list(section)
        minutes, seconds = divmod(start := lines[0][0], 60)
        blocks += writing.heading(2, f"From {minutes}:{seconds:02}", f"t={start}")
        for speaker, turn in groupby(lines, lambda line: line[1]):
            said = " ".join(words for _, _, words in turn)
            blocks += writing.paragraphs(writing.escaped(f"{speaker}: {said}".removeprefix(": ")))
    return Page(writing.joined(blocks))


def _lines(text: str) -> Iterator[tuple[int, str, str]]:
    """Each line's second, speaker and words. Notes and styles have no timing, and are not shown."""
    second, speaker, last = None, "", ""
    for line in text.split("\n"):
        if timing := _TIMING.match(line):
            hours, minutes, seconds = (int(each or 0) for each in timing.groups())
            second, speaker = hours * 3600 + minutes * 60 + seconds, ""
        elif not line:
            second = None
        elif second is not None:
            speaker = unescape(voice[1]) if (voice := _VOICE.search(line)) else speaker
            words = unescape(_TAG.sub("", line)).strip()
            if words and f"{speaker} {words}" != last:  # Live captions repeat the line before.
                yield second, speaker, words
                last = f"{speaker} {words}"
