"""A number as Excel displays it, from a format such as `0.0%`, `£#,##0` or `d mmm yyyy`."""

import math
import operator
import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

# A file names these by number alone. 14 and 22 follow the reader's own country, so they are
# written in the one form that nobody can take for another day.
BUILT_IN = {
    0: "General",
    1: "0",
    2: "0.00",
    3: "#,##0",
    4: "#,##0.00",
    9: "0%",
    10: "0.00%",
    11: "0.00E+00",
    12: "# ?/?",
    13: "# ??/??",
    14: "yyyy-mm-dd",
    15: "d-mmm-yy",
    16: "d-mmm",
    17: "mmm-yy",
    18: "h:mm AM/PM",
    19: "h:mm:ss AM/PM",
    20: "h:mm",
    21: "h:mm:ss",
    22: "yyyy-mm-dd h:mm",
    45: "mm:ss",
    46: "[h]:mm:ss",
    47: "mm:ss",
    48: "##0.0E+0",
    49: "@",
    **dict.fromkeys((5, 6, 37, 38, 41, 42), "#,##0;(#,##0)"),
    **dict.fromkeys((7, 8, 39, 40, 43, 44), "#,##0.00;(#,##0.00)"),
    **dict.fromkeys((*range(27, 32), 36, *range(50, 59)), "yyyy-mm-dd"),
}
_TOKEN = re.compile(
    r'"[^"]*"?|[\\_*].|\[[^\]]*\]|General|AM/PM|A/P|E[+-]|y+|m+|d+|h+|s+|.', re.I | re.S
)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_ELAPSED = re.compile(r"\[(h+|m+|s+)\]", re.I)
_DIGITS = ("0", "#", "?")
_EXACT = Context(prec=700, rounding=ROUND_HALF_UP)


def shown(value: float, code: str, *, is_1904: bool = False) -> str:
    """`is_1904` is for workbooks from old Macs, whose days count from that year."""
    if not math.isfinite(value):
        return "#NUM!"
    tokens, has_sign = _section(value, _sections(code))
    if any(_is_of_a_date(each) for each in tokens):
        return _date(value + (1462 if is_1904 and value >= 1 else 0), tokens)
    text = " ".join(_number(abs(value), tokens).split())
    return f"-{text}" if has_sign and re.search("[1-9]", text) else text


def shown_from(written: str, code: str, *, is_1904: bool = False) -> str:
    """As `shown`, for a value as a file holds it."""
    try:
        return shown(float(written), code, is_1904=is_1904)
    except ValueError:
        return written


def shown_text(text: str, code: str) -> str:
    """Text as it is displayed. The format `;;;` hides it."""
    sections = _sections(code)
    if len(sections) < 4 and "@" not in sections[-1]:
        return text
    return "".join(text if each == "@" else _literal(each) for each in sections[-1])


@lru_cache(500)
def _sections(code: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code[:255] or "General"):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _section(value: float, sections: list[list[str]]) -> tuple[list[str], bool]:
    """The part of the format that applies, and whether a minus must be put before it."""
    sections = [each for each in sections[:3] if "@" not in each] or [["General"]]
    conditions = [next(filter(None, map(_CONDITION.fullmatch, each)), None) for each in sections]
    if any(conditions):
        for section, met in zip(sections, conditions, strict=True):
            if not met or _COMPARISONS[met[1]](value, float(met[2])):
                return section, value < 0 and not {"-", "\\-", "(", "\\("} & {*section}
        return ["General"], value < 0
    if value < 0 and len(sections) > 1:
        return sections[1], False
    return sections[2] if value == 0 and len(sections) > 2 else sections[0], value < 0


def _literal(token: str) -> str:
    if currency := re.fullmatch(r"\[\$([^-\]]*).*", token):
        return currency[1]
    if token[0] in "[_*":  # A colour, a condition, or padding.
        return " " if token[0] == "_" else ""
    return token.strip('"') if token[0] == '"' else token.removeprefix("\\")


def _number(value: float, tokens: list[str]) -> str:
    places = [at for at, each in enumerate(tokens) if each in _DIGITS]
    if not places:
        return "".join(_general(value) if t.lower() == "general" else _literal(t) for t in tokens)
    start = places[0] - (tokens[places[0] - 1 : places[0]] == ["."])
    end = places[-1] + 1
    if "/" in tokens[start : end + 1]:
        return _fraction(value, tokens, start)
    amount = Decimal(f"{value:.15g}").scaleb(2 * tokens.count("%"))
    while tokens[end : end + 1] in ([","], ["."]):  # A comma after the digits divides by 1,000.
        amount, end = amount.scaleb(-3 if tokens[end] == "," else 0), end + 1
    pattern = tokens[start : places[-1] + 1]
    if at := next((n for n, each in enumerate(pattern) if each.upper() in ("E+", "E-")), 0):
        mantissa, _, power = f"{amount:.{len(_after_the_point(pattern[:at]))}E}".partition("E")
        digits = f"{mantissa}E{int(power) if amount else 0:+0{len(pattern[at:])}}"
    else:
        digits = _digits(amount, pattern)
    return "".join([*map(_literal, tokens[:start]), digits, *map(_literal, tokens[end:])])


def _after_the_point(pattern: Sequence[str]) -> list[str]:
    return [t for t in pattern[pattern.index(".") :] if t in _DIGITS] if "." in pattern else []


def _digits(amount: Decimal, pattern: list[str]) -> str:
    before = pattern[: pattern.index(".")] if "." in pattern else pattern
    after = _after_the_point(pattern)
    rounded = amount.quantize(Decimal(1).scaleb(-len(after)), context=_EXACT)
    whole, _, part = f"{rounded:f}".partition(".")
    part = part.rstrip("0").ljust(after.count("0"), "0")
    whole = whole.lstrip("0").zfill(before.count("0"))
    if "," in before:
        whole = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", whole)
    else:  # Signs may stand between the digits, as in a phone number.
        waiting, written = list(whole), ""
        for token in reversed(before):
            written = ("".join(waiting[-1:]) if token in _DIGITS else _literal(token)) + written
            waiting = waiting[:-1] if token in _DIGITS else waiting
        whole = "".join(waiting) + written
    return f"{whole}.{part}" if part else whole


def _fraction(value: float, tokens: list[str], start: int) -> str:
    slash = tokens.index("/", start)
    end = next((n for n in range(slash + 1, len(tokens)) if tokens[n] not in "0123456789#?"), None)
    below = "".join(tokens[slash + 1 : end])
    has_whole = any(each not in _DIGITS for each in tokens[start:slash])
    if below.isdigit() and int(below):
        top, bottom = round(value * int(below)), int(below)
    else:
        top, bottom = (
            Fraction(value).limit_denominator(10 ** len(below) - 1 or 9).as_integer_ratio()
        )
    whole, top = divmod(top, bottom) if has_whole else (0, top)
    text = f"{whole or ''} {top}/{bottom}".strip() if top else str(whole)
    return "".join([*map(_literal, tokens[:start]), text, *map(_literal, tokens[end or 999 :])])


def _general(value: float) -> str:
    return f"{value:.15g}" if value >= 1e9 or value == round(value) else f"{value:.10g}"


def _is_of_a_date(token: str) -> bool:
    return token[0].lower() in "ymdhs" or bool(_ELAPSED.fullmatch(token))


def _date(days: float, tokens: list[str]) -> str:
    if not 0 <= days < 2_958_466:  # The year 10000.
        return "#####"
    seconds = round(days * 86400)
    # Excel counts a 29 February 1900, which never was.
    moment = datetime(1899, 12, 30 + (days < 61)) + timedelta(seconds=seconds)  # noqa: DTZ001
    lower = [each.lower() for each in tokens]
    has_noon = "am/pm" in lower or "a/p" in lower
    kinds = [(at, each.strip("[")[0]) for at, each in enumerate(lower) if _is_of_a_date(each)]
    written = [
        f"{moment:%p}" if each in ("am/pm", "a/p") else _literal(token)
        for each, token in zip(lower, tokens, strict=True)
    ]
    for n, (at, kind) in enumerate(kinds):
        size = len(lower[at].strip("[]"))
        before, after = kinds[n - 1][1] if n else "", kinds[n + 1][1] if kinds[n + 1 :] else ""
        if lower[at].startswith("["):
            written[at] = str(seconds // {"h": 3600, "m": 60, "s": 1}[kind]).zfill(size)
        elif kind == "y":
            written[at] = f"{moment:%Y}" if size > 2 else f"{moment:%y}"
        elif size > 2 and kind in "md":
            written[at] = moment.strftime({"m": ("%b", "%B"), "d": ("%a", "%A")}[kind][size > 3])
        else:
            hour = (moment.hour % 12 or 12) if has_noon else moment.hour
            minute_or_month = moment.minute if before == "h" or after == "s" else moment.month
            value = {"h": hour, "m": minute_or_month, "d": moment.day, "s": moment.second}[kind]
            written[at] = str(value).zfill(min(size, 2))
    return "".join(written).strip()
