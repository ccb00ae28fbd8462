"""Read the screenshot or the log that came with a question. Nothing of it is kept."""

import asyncio
import re
from collections.abc import Sequence

import structlog

from bot.chat.messages import Attachment
from bot.chat.platform import Platform
from ingest.formats import files, isolated
from ingest.formats.text import decode
from knowledge.document import FROM_A_SCAN
from knowledge.errors import ChatError, DocumentError
from knowledge.text.markup import plain

log = structlog.get_logger()

MAX_FILES = 3
MAX_BYTES = 10 * 2**20
SECONDS = 40

_AT_ONCE = 2  # Reading a picture takes a core, and half a gigabyte.
_ROOM = 400  # Characters. More would drown the few words that name the fault.
_TEXT = re.compile(
    r"text/(?!html).*|application/(json|xml|x-yaml)|.*\.(txt|log|out|json|ya?ml)", re.I
)
_PICTURE = re.compile(r"image/(png|jpe?g|webp|gif|bmp|tiff|\*)|.*\.(png|jpe?g|webp|bmp)", re.I)
_FAULT = re.compile(
    r"error|exception|fail|fatal|denied|refused|unable|cannot|can.t|could.?n.?t|invalid|expired"
    r"|timed? ?out|not found|panic|blocked|\bERR_",
    re.I,
)
_TIME_STAMP = re.compile(r"^\W*(?:\d{4}-\d\d-\d\d[T ]?)?(?:\d\d:\d\d:\d\d[\d.,:+Z-]*\]?)?")


class FileReader:
    """Gives the words to search for, from a question's files."""

    def __init__(self) -> None:
        self._turns = asyncio.Semaphore(_AT_ONCE)

    async def words_in(self, platform: Platform, attached: Sequence[Attachment]) -> str:
        """Empty if none of them could be read."""
        found = []
        try:
            async with asyncio.timeout(SECONDS):
                for file in attached[:MAX_FILES]:
                    try:
                        found.append(await self._read(platform, await platform.described(file)))
                    except (ChatError, DocumentError) as error:
                        log.warning("a question's file could not be read", cause=str(error))
        except TimeoutError:
            log.warning("a question's files took too long to read")
        return "\n".join(filter(None, found))

    async def _read(self, platform: Platform, file: Attachment) -> str:
        is_picture, is_text = (
            bool(kind.fullmatch(file.media_type) or kind.fullmatch(file.name))
            for kind in (_PICTURE, _TEXT)
        )
        if not (files.has_ocr() if is_picture else is_text):
            return ""
        data = await platform.download(file, MAX_BYTES)
        async with self._turns:
            if not is_picture:
                return await asyncio.to_thread(lambda: telling_lines(decode(data)))
            page = await isolated.parse("picture.png", data)
        lines = (plain(each).strip("|- ") for each in page.markdown.split("\n"))
        return telling_lines("\n".join(each for each in lines if FROM_A_SCAN not in each))


def telling_lines(text: str) -> str:
    """All of a short text. Of a long one, its last reports of a fault, or else its opening."""
    bare = (" ".join(_TIME_STAMP.sub("", each[:_ROOM]).split()) for each in text.split("\n"))
    lines = list(dict.fromkeys(filter(None, bare)))
    faults = [each for each in lines if _FAULT.search(each)]
    if sum(map(len, lines)) <= _ROOM or not faults:
        return "\n".join(lines[:_ROOM])[:_ROOM]
    kept = [faults.pop()]
    while faults and sum(map(len, [*kept, faults[-1]])) <= _ROOM:
        kept.insert(0, faults.pop())
    return "\n".join(kept)
