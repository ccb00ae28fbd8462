"""How much of a wiki its mirrored permissions leave readable, and by whom."""

import asyncio
import csv
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from bot.admin.doctor.findings import Level, Verdict
from bot.answer.wording import counted
from bot.directory import Directory
from ingest.registry import ConfiguredSource
from ingest.sync.listing import Listed
from knowledge import access
from knowledge.access import COLLEAGUE, Policy
from knowledge.catalog.grants import Account, Grant

_SHOWN = 5


def has_a_reader(
    source: ConfiguredSource,
    found: Sequence[Listed],
    accounts: Sequence[Account],
    directory: Directory,
) -> bool:
    """True if anyone whom chat could identify may read any of the documents.

    Who is in a chat platform's own group is not known here, so that counts as someone.
    """
    name, policy = source.name, source.policy
    rules = {
        policy.rule_for(e.entry.path, e.grant.rule if e.grant else None, e.entry.aliases)
        for e in found
    }
    held = set(COLLEAGUE)
    unmatched = set(_unmatched(name, accounts, directory))
    for each in accounts:
        if each not in unmatched or source.settings.finds_accounts:
            held.update(each.principals)

    def is_held(principal: str) -> bool:
        is_of_a_wiki = principal.lower().startswith(
            (f"group:{name}/".lower(), f"group:{name}~".lower())
        )
        is_elsewhere = principal.startswith("user:") or ("/" in principal and not is_of_a_wiki)
        return principal in held or is_elsewhere or bool(directory.members(principal))

    return any(rule and all(any(map(is_held, layer)) for layer in rule) for rule in rules)


def of_pages(
    name: str,
    found: Sequence[Listed],
    accounts: Sequence[Account],
    policy: Policy,
    advice: str = "",
) -> Iterator[Verdict]:
    """`advice` is the kind's own, for when no page is company-wide and that may be right."""
    entries = [(each.entry.path, each.grant) for each in found if each.grant]
    rules = [policy.rule_for(path, grant.rule) for path, grant in entries]
    open_to_all = sum(access.allows(rule, (COLLEAGUE,)) for rule in rules)
    unreadable = sum(not rule for rule in rules)
    restricted = len(rules) - open_to_all - unreadable
    yield (
        "ok",
        f"{open_to_all:,} company-wide, {restricted:,} restricted, {unreadable:,} unreadable",
    )

    if not open_to_all and access.allows(access.rule(policy.readers), (COLLEAGUE,)):
        level: Level = "warning" if advice else "failed"
        advice = advice or _proposal(name, {grant for _, grant in entries}, accounts)
        yield level, f"No page is company-wide, so channels get no answers. {advice}"
    for doubt, count in Counter(grant.doubt for _, grant in entries if grant.doubt).items():
        yield "warning", f"{counted(count, 'document')} hidden from some or all readers: {doubt}."


async def of_accounts(
    source: ConfiguredSource, accounts: Sequence[Account], directory: Directory, data_dir: Path
) -> list[Verdict]:
    """Check how many of a wiki's accounts can be matched to a person.

    Accounts whose address the wiki hides are written to a file, for an admin to fill in.
    """
    name = source.name
    if not (unmatched := _unmatched(name, accounts, directory)):
        return []
    file = data_dir / f"unmatched-{name}.csv"
    some = ", ".join(f"{each.name or 'unnamed'} ({each.id})" for each in unmatched[:_SHOWN])
    try:
        await asyncio.to_thread(_write_directory, file, name, unmatched)
        advice = f"All are listed in {file}. Fill in their addresses, and add the rows to"
    except OSError as error:
        advice = f"{file} could not be written ({error.strerror}). Add them to"
    found = f"No address for {counted(len(unmatched), 'account')}: {some}."
    if source.settings.finds_accounts:
        found += " Each is searched for when its owner asks. For those whom that does not find:"
    return [("warning", f"{found} {advice} the file that `directory` in [access] names.")]


def _unmatched(source: str, accounts: Sequence[Account], directory: Directory) -> list[Account]:
    """Those whose address neither the wiki nor the directory gives."""
    mapped = set().union(*directory.accounts.values())
    return [
        each
        for each in accounts
        if not each.email and mapped.isdisjoint({each.id, f"{source}/{each.id}"})
    ]


def _write_directory(file: Path, source: str, accounts: list[Account]) -> None:
    with file.open("w", encoding="utf-8-sig", newline="") as opened:
        rows = csv.writer(opened)
        rows.writerow(["email", "account", "name"])
        for each in accounts:
            # People choose their own names, and a spreadsheet would run one as a formula.
            name = " ".join(each.name.split())
            name = f"'{name}" if name.startswith(("=", "+", "-", "@")) else name
            rows.writerow(["", f"{source}/{each.id}", name])


def _proposal(name: str, grants: set[Grant], accounts: Sequence[Account]) -> str:
    prefix = f"group:{name}/".lower()
    members = Counter(each for account in accounts for each in account.principals)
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
