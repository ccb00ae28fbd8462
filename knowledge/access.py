"""Who may read what. Pure functions: whatever is not granted is denied."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated

from pydantic import AfterValidator
from wcmatch import glob

from knowledge.document import digest

ANYONE = "anyone"
EVERYONE = "everyone"
_CASED_GROUPS = "group:slack/"  # A wiki's groups ignore letter case. These are ids, and do not.

Reader = frozenset[str]
"""The principals that one person holds."""
Audience = tuple[Reader, ...]
"""Whoever can see a reply. Each of them must pass a rule."""
Rule = frozenset[frozenset[str]]
"""Layers of principals. A reader must hold one principal of every layer."""

Paths = tuple[str, ...]
"""A document's own path, and then those of any links to it."""

STRANGER: Reader = frozenset({ANYONE})
COLLEAGUE: Reader = frozenset({ANYONE, EVERYONE})
NOBODY: Rule = frozenset({frozenset()})
"""One layer, which no reader passes."""


def principal(text: str) -> str:
    """Check how a principal is written, and return its one spelling."""
    text = text.strip()
    if text.startswith("user:") and "@" in text:
        return f"user:{text.removeprefix('user:').strip().lower()}"
    if text in (ANYONE, EVERYONE):
        return text
    if re.fullmatch(r"group:\S.*", text):
        return _group(text.removeprefix("group:"))
    raise ValueError(
        f'"{text}" is not a reader. Write "everyone", "anyone", "user:EMAIL" or "group:NAME"'
    )


def _group(name: str) -> str:
    text = f"group:{name}"
    return text.lower() if "/" in name and not text.startswith(_CASED_GROUPS) else text


def folded(name: str) -> str:
    """A principal as it is compared. The company's own groups are the same in any letter case.

    A name with "/" or "~" may hold a wiki's id, in which case matters.
    """
    is_own_group = name.startswith("group:") and "/" not in name and "~" not in name
    return name.casefold() if is_own_group else name


@lru_cache(4096)
def _all_folded(names: frozenset[str]) -> frozenset[str]:
    return frozenset(map(folded, names))


def shared(layer: frozenset[str], held: Reader) -> frozenset[str]:
    """The principals of a layer that a person holds."""
    return _all_folded(layer) & _all_folded(held)


def is_address(text: str) -> bool:
    return bool(re.fullmatch(r"[^@\s]+@[^@\s]+", text.strip()))


def person_or_group(text: str) -> str:
    """The principal for an e-mail address or for "group:NAME"."""
    if text.startswith("group:"):
        return principal(text)
    if not is_address(text):
        raise ValueError(f'"{text}" is not an e-mail address or "group:NAME"')
    return f"user:{text.strip().lower().removeprefix('user:')}"


Principal = Annotated[str, AfterValidator(principal)]


def reader(email: str | None, *, member: bool, groups: Mapping[str, Iterable[str]]) -> Reader:
    """The principals that a person holds.

    `member` is for full members of the company. `groups` lists lower-case addresses.
    """
    held = set(COLLEAGUE if member else STRANGER)
    if email:
        email = email.strip().lower()
        held.add(f"user:{email}")
        held.update(_group(name) for name, people in groups.items() if email in people)
    return frozenset(held)


def rule(*layers: Iterable[str]) -> Rule:
    """Make a rule. Each argument is one layer, which is a list of principals."""
    return frozenset(frozenset(map(in_one_case, layer)) for layer in layers)


def in_one_case(name: str) -> str:
    """A principal, with its e-mail address in lower case if it has one."""
    return name.lower() if name.startswith("user:") and "@" in name else name


def allows(rule: Rule, audience: Audience) -> bool:
    """True if everyone in the audience passes every layer of the rule.

    An empty rule, or an empty audience, passes nothing.
    """
    passes = (shared(layer, each) for layer in rule for each in audience)
    return bool(rule and audience) and all(passes)


def is_as_narrow(rule: Rule, other: Rule) -> bool:
    """True if whoever passes `rule` is sure to pass `other`, whatever groups they are in."""
    return all(any(own <= layer for own in rule) for layer in other)


class Rulebook:
    """Finds all the rules that an audience passes. To try 5,000 in turn would take 10 ms."""

    def __init__(self, rules: Mapping[str, Rule]) -> None:
        self.keys = frozenset(rules)
        self._passable = frozenset(key for key, rule in rules.items() if rule)
        # By n: the rules that have an nth layer, and in which of those layers a principal is.
        self._having: defaultdict[int, set[str]] = defaultdict(set)
        self._naming: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
        for key, rule in rules.items():
            for n, layer in enumerate(rule):
                self._having[n].add(key)
                for name in map(folded, layer):
                    self._naming[n, name].append(key)

    def allowed(self, audience: Audience) -> frozenset[str]:
        """The keys of the rules that the audience passes."""
        passed = self._passable if audience else frozenset()
        for person in map(_all_folded, audience):
            for n, keys in self._having.items():
                passed -= keys.difference(*(self._naming.get((n, name), ()) for name in person))
        return passed


def dump_rule(rule: Rule) -> str:
    return json.dumps(sorted(map(sorted, rule)))


def load_rule(text: str) -> Rule:
    return rule(*json.loads(text))


def rule_id(rule: Rule) -> str:
    return digest(dump_rule(rule))[:20]


@dataclass(frozen=True)
class Inner:
    """A folder inside one source that another source reads."""

    folder: str
    source: str
    readers: tuple[str, ...]
    restrict: tuple[tuple[str, tuple[str, ...]], ...]

    def rule_for(self, path: str) -> Rule:
        """The rule that the inner source's settings give to a path of the outer source."""
        own = "/".join(path.split("/")[self.folder.count("/") + 1 :])
        return rule(
            self.readers,
            *(
                who
                for each, who in self.restrict
                if path_matches(own, each) or path_matches(path, each)
            ),
        )


@dataclass(frozen=True)
class Policy:
    """What the settings say about one source's readers."""

    readers: tuple[str, ...] = ()
    restrict: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Path patterns, each with the readers of one more layer."""
    mirrors: bool = False
    """The wiki reports permissions, and they hold as well."""
    company: tuple[str, ...] = ()
    """The wiki's principals that stand for the whole company."""
    external_models: bool = True
    inner: tuple[Inner, ...] = ()
    hides_folders: bool = False
    """A file may be shared with people who cannot open its folders, or learn their names."""

    def for_its_readers(self, path: str) -> str:
        """As much of a document's path as its readers may see."""
        return path.rpartition("/")[2] if self.hides_folders else path

    def rule_for(self, path: str, granted: Rule | None = None, aliases: Sequence[str] = ()) -> Rule:
        """The rule of one document.

        `granted` is what the wiki said. If it should have and did not, nobody may read.

        `aliases` are the paths of links to the document. What restricts a link restricts it too.
        """
        if (self.mirrors and not granted) or self.inner_at(path):
            return rule()
        wiki = (
            (layer | {EVERYONE} if layer & {*self.company} else layer) for layer in granted or ()
        )
        return self.rule_by_path(path, *aliases) | rule(*wiki)

    def rule_by_path(self, *paths: str) -> Rule:
        """The layers that the settings alone give a document with these paths."""
        return rule(
            self.readers,
            *(who for pattern, who in self.restrict for p in paths if path_matches(p, pattern)),
        ).union(*(each.rule_for(p) for p in paths if (each := self.inner_at(p))))

    def inner_at(self, path: str) -> Inner | None:
        """The innermost of the other sources that reads this path."""
        holding = (each for each in self.inner if is_under(path, each.folder))
        return max(holding, key=lambda each: len(each.folder), default=None)


def is_under(path: str, folder: str) -> bool:
    """True if the path is the folder, or lies inside it. Letter case is ignored."""
    path, folder = (unicodedata.normalize("NFC", f"{each}/").casefold() for each in (path, folder))
    return path.startswith(folder)


def path_matches(path: str, pattern: str) -> bool:
    """Match generously, since a restriction that misses is a leak.

    Letter case is ignored, a folder covers what is in it, and a bare name matches at any depth.
    """
    path, pattern = (unicodedata.normalize("NFC", each) for each in (path, pattern))
    pattern = pattern.replace("\\", "/").removeprefix("./").strip("/")
    pattern = "**" if pattern in ("", ".") else pattern
    patterns = [pattern, f"{pattern}/**"]
    patterns += [glob.escape(pattern.removesuffix("/**")) + tail for tail in ("", "/**")]
    if "/" not in pattern:
        patterns += [f"**/{each}" for each in patterns]
    flags = glob.GLOBSTAR | glob.IGNORECASE | glob.DOTGLOB | glob.BRACE | glob.FORCEUNIX
    return glob.globmatch(path, patterns, flags=flags)
