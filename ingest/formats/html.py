"""HTML as Markdown."""

from markdownify import MarkdownConverter


def to_markdown(html: str) -> str:
    converter = MarkdownConverter(
        heading_style="ATX", bullets="-", escape_underscores=False, table_infer_header=True
    )
    return converter.convert(html).strip()
