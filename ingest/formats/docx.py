"""Word documents."""

import io
import re
import zipfile
from html import unescape

import mammoth

from ingest.formats import Page, html

_STYLES = """
p[style-name='Title'] => h1.title:fresh
p[style-name='Source Code'] => pre:separator('\\n')
p[style-name='Code'] => pre:separator('\\n')
p[style-name='HTML Preformatted'] => pre:separator('\\n')
"""


def parse(data: bytes) -> Page:
    no_images = mammoth.images.img_element(lambda _: {})
    converted = mammoth.convert_to_html(
        io.BytesIO(data), style_map=_STYLES, convert_image=no_images
    )
    soup = html.read(converted.value)
    title = soup.select_one("h1.title")
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        facts = (
            package.read("docProps/core.xml") if "docProps/core.xml" in package.namelist() else b""
        )
    author = re.search(r"<dc:creator>([^<]*)", facts.decode(errors="replace"))
    return Page(
        html.to_markdown(soup),
        title.get_text().strip() if title else "",
        unescape(author[1]) if author else "",
    )
