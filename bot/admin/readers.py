"""A rule's readers in words, for an admin or an expert."""

from collections.abc import Mapping

from bot.answer.wording import counted, literal
from knowledge.access import EVERYONE, Rule

_NAMED = 5


def described(rule: Rule, people: Mapping[str, str] | None = None) -> str:
    """`people` says who is behind the principals of a wiki's accounts."""
    layers = sorted(sorted((people or {}).get(name, name) for name in each) for each in rule)
    narrower = [each for each in layers if EVERYONE not in each and "anyone" not in each]
    return " and also ".join(map(_any_of, narrower or layers[-1:])) or "nobody"


def _any_of(principals: list[str]) -> str:
    if len(principals) > _NAMED:
        return counted(len(principals), "named reader")
    return " or ".join(literal(each.removeprefix("user:")) for each in principals)
