"""A rule's readers in words, for an admin or an expert."""

from bot.answer.wording import counted, literal
from knowledge.access import EVERYONE, Rule

_NAMED = 5


def described(rule: Rule) -> str:
    layers = sorted(map(sorted, rule))
    narrower = [each for each in layers if EVERYONE not in each and "anyone" not in each]
    return " and also ".join(map(_any_of, narrower or layers[-1:])) or "nobody"


def _any_of(principals: list[str]) -> str:
    if len(principals) > _NAMED:
        return counted(len(principals), "named reader")
    return " or ".join(literal(each.removeprefix("user:")) for each in principals)
