"""Random wikis, changes and questions, checked against a naive statement of who may read what.

LEAK_QUESTIONS=10000 makes a long run of it.
"""

import asyncio
import itertools
import json
import os
import re
import tempfile
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from bot.answer.types import Question
from bot.conversation import audience
from bot.conversation.platform import Person, Room
from ingest.sync import sweep
from knowledge import scope
from tests.company import Company, changes
from tests.fakes.confluence import STAFF, TOKEN, FakeConfluence
from tests.fakes.models import FakeOpenAI

MEMBERS, GUEST = ("ana", "bo", "cy", "di"), "gus"
GROUPS = ("hr", "legal")
SETTINGS = (
    '[models]\nembedder = "openai:any"\nreranker = "none"\n[access]\nprivate_channels = ["COPEN"]\n'
)

people = st.sampled_from([*MEMBERS, GUEST])
subjects = st.sets(
    st.sampled_from([STAFF, *GROUPS, *(f"~{name}" for name in (*MEMBERS, GUEST))]), max_size=2
)
rooms = st.tuples(
    st.lists(people, min_size=1, max_size=3), st.sampled_from(["direct", "public", "open"])
)
picks = st.integers(0, 99)


def marker(page):
    return f"w{page.id}v{page.version}x"


class Wiki(RuleBasedStateMachine):
    asked = allowed = 0

    @initialize(
        deployment=st.sampled_from(["cloud", "datacenter"]),
        audiences=st.lists(rooms, min_size=5, max_size=20),
    )
    def start(self, deployment, audiences):
        self.audiences = itertools.cycle(audiences)
        self.runner, self.stack = asyncio.Runner(), AsyncExitStack()
        self.wiki = self.stack.enter_context(FakeConfluence(deployment))
        self.wiki.groups = {STAFF: set(MEMBERS), "hr": {"ana"}, "legal": {"ana", "bo"}}
        self.wiki.spaces = {"HR": {STAFF}, "FIN": {"legal"}}
        models = self.stack.enter_context(FakeOpenAI())
        folder = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        company = Company(folder, {"CONFLUENCE_TOKEN": TOKEN, **models.environment})
        company.configure(SETTINGS + self.wiki.settings())
        self.app = self.runner.run(self.stack.enter_async_context(company.open()))
        self.due = None
        self.add(0, "HR", set())
        self.add(0, "HR", {"hr"})

    def teardown(self):
        if hasattr(self, "runner"):
            self.runner.run(self.stack.aclose())
            self.runner.close()

    def page(self, pick):
        return list(self.wiki.contents.values())[pick % len(self.wiki.contents)]

    def needs(self, what):
        self.due = "sync" if self.due == "sync" else what

    @rule(parent=picks, space=st.sampled_from(["HR", "FIN"]), readers=subjects)
    def add(self, parent, space, readers):
        above = self.page(parent) if parent % 3 else None
        page = self.wiki.add(
            "", space=above.space if above else space, parent=above and above.id, readers=readers
        )
        self.edit(len(self.wiki.contents) - 1)
        assert page.version == 2

    @rule(pick=picks)
    def edit(self, pick):
        page = self.page(pick)
        page.version += 1
        page.title, page.body = f"Title {marker(page)}", f"<p>The word is {marker(page)}.</p>"
        self.needs("sync")

    @rule(pick=picks)
    def archive_or_restore(self, pick):
        if pick % len(self.wiki.contents):  # One page stays, so that the index is never empty.
            page = self.page(pick)
            page.status = "archived" if page.status == "current" else "current"
            self.needs("sync")

    @rule(pick=picks, under=picks)
    def move(self, pick, under):
        page, parent = self.page(pick), self.page(under)
        if page.space == parent.space:
            page.parent = None if page in self.wiki.ancestry(parent) else parent.id
            self.needs("sweep")

    @rule(pick=picks, readers=subjects)
    def restrict(self, pick, readers):
        self.page(pick).readers = readers
        self.needs("sweep")

    @rule(space=st.sampled_from(["HR", "FIN"]), readers=subjects)
    def share_space(self, space, readers):
        self.wiki.spaces[space] = readers
        self.needs("sweep")

    @rule(group=st.sampled_from(GROUPS), person=people)
    def join_or_leave(self, group, person):
        self.wiki.groups[group] ^= {person}
        self.needs("sweep")

    @invariant()
    def someone_asks_about_every_page(self):
        present, place = next(self.audiences)
        self.runner.run(self._ask(present[:1] if place == "direct" else present, place))

    async def _ask(self, present, place):
        if self.due == "sync":
            await changes(self.app, "wiki", "confirm_removals")
        elif self.due:
            await sweep(
                self.app.base, "wiki", self.app.settings.sources["wiki"], self.app.surroundings
            )
        self.due = None
        persons = tuple(
            Person(name, f"{name}@example.com", name != GUEST, True) for name in present
        )
        asker = await audience.viewer(self.app, persons[0])
        room = Room(persons, has_unknown_readers=False, is_private=place == "open")
        readers = (
            (asker.reader,)
            if place == "direct"
            else await audience.of_room(self.app, asker, room, "COPEN")
        )
        viewers = [*present, *["a future colleague"] * (place == "public")]
        pages = self.wiki.contents.values()
        readable = [page for page in pages if all(self.may_read(name, page) for name in viewers)]
        for page in pages:
            answer = await self.app.pipeline.answer(Question(marker(page), audience=readers))
            shown = json.dumps(
                {**answer.to_json(), "query": answer.query.replace(marker(page), "")}
            )
            assert set(re.findall(r"w\d+v\d+x", shown)) <= set(map(marker, readable)), "a leak"
            assert {hit.passage.document for hit in answer.retrieved} <= {
                each.id for each in readable
            }, "a leak"
            assert (marker(page) in answer.text) == (page in readable), (
                "a rightful reader was refused"
            )
            Wiki.asked += 1
            Wiki.allowed += page in readable

    def may_read(self, name, page):
        """The rule, stated without any of Footnote's code."""
        groups = {group for group, members in self.wiki.groups.items() if name in members}
        held = {f"~{name}", STAFF, *groups}
        restrictions = [each.readers for each in self.wiki.ancestry(page) if each.readers]
        in_wiki = all(held & layer for layer in [self.wiki.spaces[page.space], *restrictions])
        return name != GUEST and page.status == "current" and in_wiki


def explore(examples, steps=20):
    run_state_machine_as_test(
        Wiki,
        settings=settings(
            max_examples=examples,
            stateful_step_count=steps,
            phases=[Phase.generate],
            report_multiple_bugs=False,
        ),
    )


@pytest.mark.timeout(3600)
def test_no_marker_reaches_a_wrong_reader_and_no_rightful_reader_is_refused():
    wanted = int(os.environ.get("LEAK_QUESTIONS", 500))
    explore(wanted // 40)
    print(f"{Wiki.asked} questions, {Wiki.allowed} of them from rightful readers")
    assert 0 < Wiki.allowed < Wiki.asked >= wanted


def test_it_fails_without_the_filter_and_the_catalogs_check(monkeypatch):
    honest = scope.Scopes.of

    async def every_rule(self, readers, sources):
        return replace(await honest(self, readers, sources), rule_ids=self._rules.keys)

    monkeypatch.setattr(scope.Scopes, "of", every_rule)  # Both take their rules from the scope.
    with pytest.raises(AssertionError, match="a leak"):
        explore(15)
