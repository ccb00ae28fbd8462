"""For `doctor`: how much of a wiki its mirrored permissions leave readable, and by whom."""

import json
from collections import Counter
from collections.abc import Iterator

from bot.answer.wording import counted
from bot.people import Directory
from ingest.listing import Listing
from knowledge import access
from knowledge.access import COLLEAGUE, Policy

_SHOWN = 5


def findings(
    name: str, listed: Listing, policy: Policy, directory: Directory
) -> Iterator[tuple[bool | None, str]]:
    """Each with True if all is well, False for a failure, and None for a warning."""
    entries = [(each.path, each.grant) for each in listed.entries.values() if each.grant]
    rules = [policy.rule_for(path, grant.rule) for path, grant in entries]
    open_to_all = sum(access.allows(rule, (COLLEAGUE,)) for rule in rules)
    unreadable = sum(not rule for rule in rules)
    restricted = len(rules) - open_to_all - unreadable
    yield (
        True,
        f"{open_to_all:,} company-wide, {restricted:,} restricted, {unreadable:,} unreadable",
    )

    if not open_to_all and access.allows(access.rule(policy.readers), (COLLEAGUE,)):
        yield (
            False,
            f"No page is company-wide, so channels get no answers. {_proposal(name, listed)}",
        )
    for doubt, count in Counter(grant.doubt for _, grant in entries if grant.doubt).items():
        yield None, f"{counted(count, 'document')} hidden from some or all readers: {doubt}."
    mapped = set().union(*directory.accounts.values())
    if unmatched := [each for each in listed.accounts if not each.email and each.id not in mapped]:
        some = ", ".join(f"{each.name or 'unnamed'} ({each.id})" for each in unmatched[:_SHOWN])
        advice = "Add them to the directory file"
        yield (
            None,
            f"No address for {counted(len(unmatched), 'account')}: {some}. {advice}.",
        )


def _proposal(name: str, listed: Listing) -> str:
    prefix = f"group:{name}/".lower()
    members = Counter(each for account in listed.accounts for each in account.principals)
    grants = {entry.grant for entry in listed.entries.values() if entry.grant}
    groups = {
        each
        for grant in grants
        for layer in grant.rule
        for each in layer
        if each.startswith(prefix)
    }
    # A class of users, such as all licensed ones, has no list of members.
    ranked = sorted(groups, key=lambda each: ("licensed" not in each, -members[each], each))[
        :_SHOWN
    ]
    if not ranked:
        return "The token sees no group that may read these spaces."
    sizes = ", ".join(
        f"{each.removeprefix(prefix)} ({members[each] or 'unknown'})" for each in ranked
    )
    return (
        f"The largest groups are {sizes}. If the first is the whole company, set "
        f"company_groups = {json.dumps([ranked[0].removeprefix(prefix)])}"
    )
