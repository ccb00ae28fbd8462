"""Notice when pages slip out of a restriction, as they do when its folder is renamed.

A restriction is a pattern, so a renamed folder looks like old pages gone and new ones that nothing
restricts. Which new page was which old one cannot be known, so all of them are suspected.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from posixpath import basename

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
    lost_folders: Collection[str] = ()
    """Of other sources inside this one: those that the last listing held and this one lacks."""

    @cached_property
    def arrivals(self) -> dict[str, Paths]:
        """The pages that are new, or have moved."""
        return {key: paths for key, paths in self.now.items() if self.before.get(key) != paths}

    def suspicions(self) -> dict[str, Suspicion]:
        """All that should be on record after this listing."""
        lost = dict(self._lost())
        vanished = [self.suspected[key] for key in self.gone if key in self.suspected]
        lapsed = access.rule(
            *(layer for each in (*lost.values(), *vanished) for layer in each.rule),
            *(who for folder, who in self.policy.inner if folder in self.lost_folders),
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
        in_use = access.rule(*(who for _, who in (*self.policy.restrict, *self.policy.inner)))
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
                        named = (each for each in _folders(path) if path_matches(each, pattern))
                        by_folder[next(named, "")].add(key)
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


def _covers(pattern: str, paths: Collection[str]) -> bool:
    return any(path_matches(path, pattern) for path in paths)


def _folders(path: str) -> list[str]:
    """Those that a path leads through, outermost first."""
    return [path[:at] for at, character in enumerate(path) if character == "/"]
