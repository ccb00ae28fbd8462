"""The `sensitive` command."""

import re

from bot.admin.commands.context import CommandContext, written
from bot.answer.wording import literal
from bot.store import controls
from bot.store.controls import Subject
from knowledge.errors import UsageError

_HOW = (
    "Write `sensitive SUBJECT EXPERTS WORD, WORD…`, or `sensitive SUBJECT off`. The subjects "
    "`money`, `access`, `legal` and `medical` come with English words."
)
_WORDS = {
    "money": "salary, pay, paid, payroll, wage, bonus, raise, compensation, expense, reimburse, "
    "refund, budget, tax, pension, equity, stock option, invoice, allowance, severance",
    "access": "password, passphrase, credential, permission, admin rights, root, token, api key, "
    "secret, two-factor, 2fa, mfa, badge, key card, clearance",
    "legal": "law, lawyer, lawsuit, sue, court, contract, nda, liability, gdpr, compliance, "
    "patent, visa, harassment, discrimination, dismissal, whistleblower",
    "medical": "health, doctor, hospital, sick, sickness, ill, illness, injury, diagnosis, "
    "medication, therapy, surgery, disability, pregnant, pregnancy",
}


async def command(context: CommandContext) -> str:
    store = context.store
    warning = ""
    if context.argument:
        name, *rest = context.argument.split()
        if not re.fullmatch(r"[\w-]{1,40}", name := name.lower()):
            raise UsageError(_HOW)
        known = [each.name for each in await store.read(controls.subjects)]
        is_off = [word.lower() for word in rest[-1:]] == ["off"]
        if is_off and name not in known:
            raise UsageError(f"{literal(name)} is not marked as sensitive.")
        subject = None if is_off else await _subject(context, name, rest)
        what = f"{name} {' '.join(subject.experts) if subject else 'off'}"
        await context.change("sensitive", what, lambda db: controls.set_subject(db, name, subject))
        warning = await context.unknown(subject.experts if subject else [])
    lines = [
        f"- **{each.name}**, checked by {written(each.experts)}: {_words(each)}"
        for each in await store.read(controls.subjects)
    ]
    return "\n".join(lines) + warning or f"No subject is sensitive. {_HOW}"


def _words(subject: Subject) -> str:
    return literal(", ".join(subject.words), 500)


async def _subject(context: CommandContext, name: str, rest: list[str]) -> Subject:
    named = [word for word in rest if "@" in word or word.startswith("group:")]
    if not named:
        raise UsageError(f"Name at least one expert. {_HOW}")
    given = " ".join(word for word in rest if word not in named)
    given = given if "," in given else given.replace(" ", ",")
    words = (word.strip() for word in f"{name},{_WORDS.get(name, '')},{given}".split(","))
    experts = [await context.someone(word.strip(",")) for word in named]
    return Subject(name, list(dict.fromkeys(filter(None, words))), experts)
