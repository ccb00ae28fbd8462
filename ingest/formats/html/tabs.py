"""Parts of a page that are hidden at first, and that a reader opens with a click."""

from selectolax.lexbor import LexborHTMLParser, LexborNode

_POINTERS = ("aria-controls", "data-target", "data-bs-target", "href")
_TOGGLES = "[aria-controls], [data-toggle], [data-bs-toggle], [aria-expanded]"
_BUTTONS = "[role=tab], [data-toggle=tab], [data-bs-toggle=tab], .tabbed-labels > label"
_PANELS = "[role=tabpanel], .tab-pane, .tabbed-block"
_NEAR = 4  # How many elements up from a row of tabs its panels may be.


def labels(tree: LexborHTMLParser) -> tuple[dict[int, str], list[LexborNode]]:
    """By element, each tab panel's label. Also the buttons that the labels were taken from."""
    buttons, panels = _once_each(tree.css(_BUTTONS)), _once_each(tree.css(_PANELS))
    by_id = {each.id: each for each in buttons if each.id}
    by_target = {target: each for each in buttons for target in _targets(each)}
    in_order = _paired_in_order(buttons, panels)
    found, used = {}, []
    for panel in panels:
        button = (
            by_id.get(panel.attrs.get("aria-labelledby") or "")
            or by_target.get(panel.id or "")
            or in_order.get(panel.mem_id)
        )
        found[panel.mem_id] = " ".join(button.text().split()) if button else ""
        used += [button] if button else []
    return found, used


def opened_by_a_click(tree: LexborHTMLParser) -> set[int]:
    """The elements that a button or a link unfolds."""
    targets = {target for each in tree.css(_TOGGLES) for target in _targets(each)}
    return {each.mem_id for each in tree.css("[id]") if each.id in targets} if targets else set()


def _targets(button: LexborNode) -> list[str]:
    named = (button.attrs.get(name) or "" for name in _POINTERS)
    return [each.removeprefix("#") for names in named for each in names.split()]


def _once_each(nodes: list[LexborNode]) -> list[LexborNode]:
    return list({each.mem_id: each for each in nodes}.values())


def _paired_in_order(buttons: list[LexborNode], panels: list[LexborNode]) -> dict[int, LexborNode]:
    """Where nothing names a panel's button, it is the one at the same place in the nearest row."""
    rows: dict[int, list[LexborNode]] = {}
    for button in buttons:
        rows.setdefault(_ancestors(button)[0], []).append(button)
    row_in: dict[int, list[LexborNode]] = {}
    for row in rows.values():
        for ancestor in _ancestors(row[0]):
            row_in.setdefault(ancestor, row)
    groups: dict[int, list[LexborNode]] = {}
    for panel in panels:
        groups.setdefault(_ancestors(panel)[0], []).append(panel)
    paired: dict[int, LexborNode] = {}
    for group in groups.values():
        row = next((row_in[each] for each in _ancestors(group[0]) if each in row_in), [])
        if len(row) == len(group):
            paired |= {panel.mem_id: button for panel, button in zip(group, row, strict=True)}
    return paired


def _ancestors(node: LexborNode) -> list[int]:
    found: list[int] = []
    while len(found) < _NEAR and node.parent:
        node = node.parent
        found.append(node.mem_id)
    return found
