"""The numbers of list items, as figures, letters or Roman numerals."""

_ROMAN = (
    *((1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l")),
    *((40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")),
)


def written(number: int, style: str) -> str:
    """`style` is how the first item would be numbered: "1", "01", "a", "A", "i" or "I"."""
    if style not in ("a", "A", "i", "I") or not 0 < number < 4000:
        return str(number).zfill(2 if style == "01" else 1)
    text = ""
    if style.lower() == "a":
        while number:
            number, letter = divmod(number - 1, 26)
            text = chr(ord("a") + letter) + text
    else:
        for value, numeral in _ROMAN:
            times, number = divmod(number, value)
            text += numeral * times
    return text.upper() if style.isupper() else text
