"""Notice when pages slip out of a restriction, as they do when its folder is renamed.

A restriction is a pattern, so a renamed folder looks like old pages gone and new ones that nothing
restricts. Which new page was which old one cannot be known, so all of them are suspected.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from posixpath import basename
from typing import NamedTuple

from knowledge import access
from knowledge.access import Paths, Policy, Rule, path_matches
from knowledge.catalog.withheld import Suspicion


@dataclass(frozen=True)
class Moves:
    """What became of a source's pages between the catalog and a new listing. All are by id."""

    policy: Policy
    before: Mapping[str, Paths]
    now: Mapping[str, Paths]
    gone: Collection[str]
    """Those that have gone since the last listing, and not by a change of the settings."""
    suspected: Mapping[str, Suspicion]
    left_inner: Mapping[str, Suspicion] = field(default_factory=dict)
    """From `left_inner_sources`."""

    @cached_property
    def arrivals(self) -> dict[str, Paths]:
        """The pages that are new, or have moved."""
        return {key: paths for key, paths in self.now.items() if self.before.get(key) != paths}

    def suspicions(self) -> dict[str, Suspicion]:
        """All that should be on record after this listing."""
        lost = {**dict(self._lost()), **self.left_inner}
        vanished = [self.suspected[key] for key in self.gone if key in self.suspected]
        lapsed = access.rule(
            *(layer for each in (*lost.values(), *vanished) for layer in each.rule)
        )
        found = {**self.suspected, **lost}
        # A folder may go in one sync and come back, under another name, in a later one.
        by_name: defaultdict[str, Rule] = defaultdict(frozenset)
        for key in found.keys() - self.now.keys():
            by_name[basename(found[key].path)] |= found[key].rule
        by_folder = self._withheld_folders()
        for key, (path, *_) in self.arrivals.items():
            rule = lapsed.union(
                found[key].rule if key in found else (),
                by_name.get(basename(path), ()),
                *(by_folder.get(folder, ()) for folder in _folders(path)),
            )
            if rule:
                found[key] = Suspicion(path, rule)
        arrived = {basename(paths[0]) for paths in self.arrivals.values()}
        return {key: each for key, each in found.items() if self._still_holds(key, each, arrived)}

    def _still_holds(self, key: str, suspicion: Suspicion, arrived: set[str]) -> bool:
        if key in self.now:
            return not access.is_as_narrow(self.policy.rule_by_path(*self.now[key]), suspicion.rule)
        if key in self.before and key not in self.gone:  # Its part could not be listed.
            return True
        patterns = (self.policy.restrict, *(each.restrict for each in self.policy.inner))
        in_use = access.rule(
            *(who for each in patterns for _, who in each),
            *(each.readers for each in self.policy.inner),
        )
        return basename(suspicion.path) not in arrived and not in_use.isdisjoint(suspicion.rule)

    def _lost(self) -> Iterator[tuple[str, Suspicion]]:
        """The pages of each restricted folder, or pattern of files, that has lost all its pages."""
        left = {*self.gone, *(self.arrivals.keys() & self.before.keys())}
        layers: defaultdict[str, Rule] = defaultdict(frozenset)
        for pattern, readers in self.policy.restrict:
            by_folder: defaultdict[str, set[str]] = defaultdict(set)
            for key in left:
                for path in self.before[key]:
                    if path_matches(path, pattern) and not _covers(pattern, self.now.get(key, ())):
                        by_folder[_folder_named_by(pattern, path)].add(key)
            for folder, keys in by_folder.items():
                if self._has_lapsed(pattern, folder, keys):
                    for key in keys:
                        layers[key] |= access.rule(readers)
        return ((key, Suspicion(self.before[key][0], rule)) for key, rule in layers.items())

    def _has_lapsed(self, pattern: str, folder: str, leavers: set[str]) -> bool:
        """Not while any of its pages stays, nor if they only have new paths that it covers too."""
        for key in self.before.keys() & self.now.keys():
            paths = {*self.before[key]} & {*self.now[key]}
            if _covers(pattern, [p for p in paths if not folder or access.is_under(p, folder)]):
                return False
        covered = {key for key, paths in self.arrivals.items() if _covers(pattern, paths)}
        outside = {basename(self.now[key][0]) for key in self.arrivals.keys() - covered}
        names = {basename(self.before[key][0]) for key in leavers}
        return len(covered) < len(leavers) or not names.isdisjoint(outside)

    def _withheld_folders(self) -> dict[str, Rule]:
        """The folders that hold withheld pages and no others. What is added there waits too."""
        folders: defaultdict[str, Rule] = defaultdict(frozenset)
        for key in self.suspected.keys() & self.now.keys():
            for folder in _folders(self.now[key][0]):
                folders[folder] |= self.suspected[key].rule
        shown = self.now.keys() - self.suspected.keys() - self.arrivals.keys() if folders else ()
        mixed = {folder for key in shown for folder in _folders(self.now[key][0])}
        return {folder: rule for folder, rule in folders.items() if folder not in mixed}


class InnerPage(NamedTuple):
    """A page that the outer source leaves to an inner one, which has fewer readers for it."""

    path: str
    source: str
    layers: str


def inner_pages(policy: Policy, paths: Mapping[str, str]) -> dict[str, InnerPage]:
    found = {}
    for key, path in paths.items():
        if inner := policy.inner_at(path):
            rule = inner.rule_for(path)
            if not access.is_as_narrow(access.rule(policy.readers), rule):
                found[key] = InnerPage(path, inner.source, access.dump_rule(rule))
    return found


def left_inner_sources(
    before: Mapping[str, InnerPage], now: Collection[str], outer: Collection[str]
) -> dict[str, Suspicion]:
    """The pages that an inner source has lost: its folder was renamed, or its `path` has changed.

    `now` holds the ids that are still left to inner sources, and `outer` the outer source's own.
    """
    alike: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for key, page in before.items():
        alike[page.source, page.layers].add(key)
    lost = {key for key in before if key in outer}
    lost.update(key for keys in alike.values() if keys.isdisjoint(now) for key in keys)
    return {key: Suspicion(before[key].path, access.load_rule(before[key].layers)) for key in lost}


def _folder_named_by(pattern: str, path: str) -> str:
    """The outermost folder on the path in which the pattern would cover this page."""
    for folder in _folders(path):
        if _covers(pattern, [folder, f"{folder}/{basename(path)}"]):
            return folder
    return ""


def _covers(pattern: str, paths: Collection[str]) -> bool:
    return any(path_matches(path, pattern) for path in paths)


def _folders(path: str) -> list[str]:
    """Those that a path leads through, outermost first."""
    return [path[:at] for at, character in enumerate(path) if character == "/"]
