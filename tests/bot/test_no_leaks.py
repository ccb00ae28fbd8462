"""Random wikis, folders, settings and conversations, checked against the naive rule in `world`.

The chat model repeats all that it is given. LEAK_QUESTIONS=100000 makes a long run, and
LEAK_SEED another one.
"""

import asyncio
import html
import itertools
import json
import os
import re
import tempfile
from collections import Counter
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from pathlib import Path
from random import Random
from urllib.parse import urlencode

import pytest
from hypothesis import Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from bot import settings as settings_file
from bot import wiring
from bot.admin.commands import dispatch
from bot.admin.reports import export
from bot.answer import pipeline
from bot.answer.types import Answer, Question
from bot.app import open_app
from bot.chat import audience
from bot.cli.admin import in_shell
from bot.platforms.slack import history
from bot.store import replicas, traces
from bot.store.restore import restore
from bot.teaching.changes import Change
from bot.teaching.keeper import Keeper
from bot.teaching.teachers import teacher_of
from bot.wiki_check.findings import KINDS
from ingest.sync.reindex import refill
from ingest.sync.run import sweep
from knowledge.catalog import cited_pages, copying, documents, rules
from knowledge.errors import FootnoteError, UsageError
from knowledge.search import snapshot
from tests.company import Company, changes
from tests.fakes.chat import MemoryChat
from tests.fakes.confluence import STAFF, TOKEN, FakeConfluence
from tests.fakes.models import FakeOpenAI
from tests.services import SERVICES, Slack
from tests.visitors import pages_of
from tests.world import GROUPS, GUEST, INNER, MEMBERS, File, World, body, marker, pages_in, topic

QUESTIONS = int(os.environ.get("LEAK_QUESTIONS", 100))
IS_LONG = QUESTIONS >= 5000
COUNTS = Counter()

people = st.sampled_from([*MEMBERS, GUEST])
subjects = st.sets(
    st.sampled_from([STAFF, *GROUPS, *(f"~{name}" for name in (*MEMBERS, GUEST))]), max_size=2
)
spaces = st.sampled_from(["HR", "FIN"])
picks = st.integers(0, 99)


class Workplace(RuleBasedStateMachine):
    has_moved = False
    beyond_correction = frozenset()

    @initialize(
        deployment=st.sampled_from(["cloud", "datacenter"]),
        listed=st.lists(people, min_size=1, max_size=3),
        mixed=st.lists(people, min_size=1, max_size=3),
        random=st.randoms(use_true_random=True),
        service=st.sampled_from([None, *SERVICES * IS_LONG]),
    )
    def start(self, deployment, listed, mixed, random, service):
        self.runner, self.stack, self.random = asyncio.Runner(), AsyncExitStack(), random
        self.wiki = self.stack.enter_context(FakeConfluence(deployment))
        self.models = self.stack.enter_context(FakeOpenAI())
        self.models.repeats_everything = True
        folder = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        self.company = Company(folder, {"CONFLUENCE_TOKEN": TOKEN, **self.models.environment})
        if service := service and service(self.stack, folder, random):
            self.company.environment |= service.environment
            for _ in range(3):
                service.add()
        (folder / ".env").write_text(
            "".join(f"{k}={v}\n" for k, v in self.company.environment.items())
        )
        self.world = World(self.company, self.wiki, service)
        self.company.configure(self.world.settings())
        self.runner.run(self._start_the_bot())
        self.present = {"CPUBLIC": MEMBERS, "CLISTED": listed, "CMIXED": mixed}
        for channel, members in self.present.items():
            self.chat.add_channel(channel, *members, is_private=channel == "CLISTED")
        self.present |= {name: [name] for name in (*MEMBERS, GUEST)}
        self.due, self.names, self.may_be_withheld = {"service"}, itertools.count(), False
        self.add_page(0, "HR", set())
        self.add_page(0, "HR", {"hr"})
        self.add_file(0)
        self.add_file(1)
        self.runner.run(self._catch_up())
        for pick in range(0, 4, 3):
            self.save_an_answer_made_from_a_page(pick)

    async def _start_the_bot(self):
        self.app = app = await self.stack.enter_async_context(self.company.open())
        presence = replicas.presence(app.catalog, app.settings.data_dir, app.environment)
        await self.stack.enter_async_context(presence)
        self.reloader, self.chat = wiring.reloader(app), MemoryChat(app, guests=[GUEST])
        await self.reloader.start(has_company=False)
        self.sign_in = await self.stack.enter_async_context(pages_of(app, self.chat))
        await self._sign_in()

    async def _sign_in(self):
        self.visitors = {
            name: await self.sign_in(email=f"{name}@example.com") for name in ("ana", "cy")
        }

    def teardown(self):
        if hasattr(self, "runner"):
            self.runner.run(self.stack.aclose())
            self.runner.close()

    def page(self, pick):
        return list(self.wiki.contents.values())[pick % len(self.wiki.contents)]

    def file(self, pick):
        return self.world.files[pick % len(self.world.files)]

    def folder(self, pick):
        return self.world.folders[pick % len(self.world.folders)]

    @rule(parent=picks, space=spaces, readers=subjects)
    def add_page(self, parent, space, readers):
        above = self.page(parent) if parent % 3 else None
        space = above.space if above else space
        self.wiki.add("", space=space, parent=above and above.id, readers=readers)
        self.edit_page(len(self.wiki.contents) - 1)

    @rule(pick=picks)
    def edit_page(self, pick):
        page = self.page(pick)
        page.version += 1
        page.title, page.body = f"Title {marker(page)}", f"<p>{body(page)}</p>"
        self.due.add("wiki")

    @rule(pick=picks)
    def archive_or_restore(self, pick):
        if pick % len(self.wiki.contents):  # One page stays, so that the wiki is never empty.
            page = self.page(pick)
            page.status = "archived" if page.status == "current" else "current"
            self.due.add("wiki")

    @rule(pick=picks, under=picks)
    def move_page(self, pick, under):
        page, parent = self.page(pick), self.page(under)
        if page.space == parent.space:
            page.parent = None if page in self.wiki.ancestry(parent) else parent.id
            self.due.add("sweep")

    @rule(pick=picks, readers=subjects)
    def restrict_page(self, pick, readers):
        self.page(pick).readers = readers
        self.due.add("sweep")

    @rule(space=spaces, readers=subjects)
    def share_space(self, space, readers):
        self.wiki.spaces[space] = readers
        self.due.add("sweep")

    @rule(group=st.sampled_from(GROUPS), person=people)
    def join_or_leave_in_the_wiki(self, group, person):
        self.wiki.groups[group] ^= {person}
        self.due.add("sweep")

    @precondition(lambda self: self.world.service)
    @rule()
    def change_the_further_service(self):
        for _ in range(4):
            self.world.service.change()
        self.due.add("service")

    @rule(folder=picks)
    def add_file(self, folder):
        self.world.files.append(File(str(500 + len(self.world.files)), self.folder(folder)))
        self.due.add("files")

    @rule(pick=picks)
    def edit_file(self, pick):
        file = self.file(pick)
        if not (file.is_retired and self.world.is_left_out(file)):  # No word of it would be known.
            file.version += 1
        self.due.add("files")

    @rule(pick=picks, folder=picks)
    def link_to_file(self, pick, folder):
        file, folder = self.file(pick), self.folder(folder)
        if not file.linked_from and INNER not in (folder, file.folder):
            file.linked_from = folder
            self.due.add("files")

    @rule(pick=picks)
    def rename_folder(self, pick):
        if (old := self.file(pick).linked_from or self.file(pick).folder) != INNER:
            self.may_be_withheld |= old in {*self.world.restrict, *self.world.exclude}
            self.world.rename(old, f"renamed{next(self.names)}")
            self.due.add("files")

    @rule(pick=picks, folder=picks, is_renamed=st.booleans())
    def move_file(self, pick, folder, is_renamed):
        file, folder = self.file(pick), self.folder(folder)
        if not (file.linked_from and folder == INNER):
            self.may_be_withheld |= bool(self.world.restrictions(file))
            file.renamings, self.has_moved = file.renamings + is_renamed, True
            self.world.move(file, folder, file.linked_from)
            self.due.add("files")

    @rule(admin=st.sampled_from(["ana", "cy"]))
    def confirm_in_chat(self, admin):
        for command in ("status", "confirm files"):
            self.check(self.runner.run(self.chat.command(admin, command)), [admin], "a list")
        for file in self.world.files:
            if self.world.may_read(admin, file):
                file.escaped.clear()

    @rule()
    def confirm_in_the_shell(self):
        for source in sorted(self.app.settings.sources.keys() & {"files", INNER}) * 2:
            self.runner.run(dispatch.run("confirm", in_shell(self.app, source)))
        self.may_be_withheld = False
        for file in self.world.files:
            if file.folder not in self.world.exclude:
                file.escaped.clear()
            if file.purged_version not in (0, file.version):  # If it moved, it was only withheld.
                file.is_purged, self.may_be_withheld = False, True

    @rule(folder=picks)
    def exclude_or_include(self, folder):
        if (folder := self.folder(folder)) != INNER:
            self.world.exclude ^= {folder}
            self.may_be_withheld |= any(file.escaped for file in self.world.files)
            self.due |= {"reload", "files"}

    @rule(pick=picks, command=st.sampled_from(["retire", "purge"]))
    def retire_or_purge(self, pick, command):
        file = self.file(pick)
        with suppress(UsageError):  # It is not stored.
            self.runner.run(dispatch.run(command, in_shell(self.app, f"Title {marker(file)}")))
            file.is_retired |= command == "retire"
            if command == "purge":
                file.is_purged, file.purged_version = True, file.version

    @rule()
    def have_every_page_wait_to_be_embedded(self):
        self.company.sql("UPDATE documents SET embedding_priority = 0 WHERE source NOT LIKE '% %'")
        self.company.sql("""UPDATE state SET value = '"waiting"' WHERE key = 'generation'""")

    @rule()
    def back_up(self):
        copying.back_up(self.app.catalog, self.company.folder / "backup")
        self.posted_at_the_backup = {key: each.reply for key, each in self.chat.posted.items()}

    @precondition(lambda self: hasattr(self, "posted_at_the_backup"))
    @rule()
    def restore(self):
        """The catalog no longer knows of later replies and edits, and so cannot correct those."""
        restore(self.company.folder / "backup", self.app.catalog, replace=True)
        self.runner.run(refill(self.app.base, self.app.sources, set()))
        self.runner.run(self.reloader.start(has_company=False))
        self.runner.run(self._sign_in())
        self.beyond_correction |= {
            key
            for key, each in self.chat.posted.items()
            if each.reply is not self.posted_at_the_backup.get(key)
        }
        self.due |= {"files", "wiki", "service"}
        self.may_be_withheld = True
        COUNTS["restores"] += 1

    @rule(pick=picks, is_new=st.booleans())
    def save_an_answer_that_quotes_a_file(self, pick, is_new):
        """A new file is quoted before its first sync."""
        if is_new:
            self.add_file(pick)
        file, shell = self.file(-1 if is_new else pick), in_shell(self.app)
        titles = " ".join(str(each[2:3]) for each in self.runner.run(self._stored_pages()))
        is_known = not self.may_be_withheld if is_new else file.id in pages_in(titles)
        if self.world.is_left_out(file) or not is_known:
            return  # Footnote cannot know the words of a page that it does not hold.
        change = Change(f"saved {int(file.id):04}k", file.lasting_words, verified_by="a@b.c")
        teacher = self.runner.run(teacher_of(shell))
        with suppress(UsageError):
            self.runner.run(Keeper.of(shell).add(teacher, [change]))

    @rule(folder=picks, group=st.sampled_from([*GROUPS, None]))
    def restrict_folder(self, folder, group):
        if (folder := self.folder(folder)) != INNER:
            self.world.restrict.pop(folder, None)
            self.world.restrict |= {folder: group} if group else {}
            for file in self.world.files:  # The admin has said who may read it now.
                file.escaped -= self.world.restrictions(file)
            self.due.add("reload")

    @rule(group=st.sampled_from(GROUPS), person=st.sampled_from(MEMBERS))
    def join_or_leave_in_the_settings(self, group, person):
        self.world.groups[group] ^= {person}
        self.due.add("reload")

    @rule()
    def add_or_drop_the_inner_source(self):
        self.world.has_inner_source ^= True
        self.may_be_withheld |= self.has_moved  # The other source may withhold it anew.
        for file in self.world.files:
            file.escaped -= self.world.restrictions(file)
        self.due |= {"reload", "files"}

    @rule(name=st.sampled_from(["draft.toml", "footnote.toml"]))
    def sync_with_settings_that_open_everything(self, name):
        async def command():
            async with open_app(*settings_file.load(self.company.folder / name)) as other:
                with suppress(FootnoteError):
                    await other.sync("files")

        (self.company.folder / name).write_text(self.world.settings(open_to_all=True))
        self.runner.run(command())

    @rule(pick=picks)
    def save_an_answer_made_from_a_page(self, pick):
        self.runner.run(self._save_an_answer(pick))

    async def _save_an_answer(self, pick):
        pages, shell = await self._stored_pages(), in_shell(self.app)
        for source, key, title, _ in [each for each in [pages[pick % len(pages)]] if each[2:]]:
            [number] = pages_in(title)
            question, text = f"saved {int(number):04}k", f"It says w{number}v0x."
            change = Change(
                question, text, verified_by="a@b.c", origins=[(source, key)], proposed=text
            )
            with suppress(UsageError):  # Its earlier page is gone, and had no readers.
                await Keeper.of(shell).add(await teacher_of(shell), [change])

    @invariant()
    def nothing_leaks(self):
        self.runner.run(self._check())

    async def _check(self):
        await self._catch_up()
        await self._check_old_replies()
        for channel in self.random.sample(list(self.present), 8 if IS_LONG else 2):
            await self._ask_about_every_page(channel)
        for channel in self.random.sample(list(self.present), 3):
            await self._talk(channel)
        await self._make_requests(self.random.choice(list(self.present)))
        await self._check_web_pages(self.random.choice(["ana", "cy"]))
        await self._check_reports(self.random.choice(["ana", "cy"]))

    async def _catch_up(self):
        app, due, self.due = self.app, self.due, set()
        if "reload" in due:
            self.company.configure(self.world.settings())
            assert not (await self.reloader._reload("the test")).refusal
        if "files" in due:
            self.world.write_files()
            for name in app.settings.sources.keys() - {"wiki", "service"}:
                await changes(app, name, "confirm_removals")
        if "service" in due and (service := self.world.service):
            while service.events:
                await history.note(app.store, app.sources, service.events.pop())
            await changes(app, "service", "confirm_removals")
        if "wiki" in due:
            await changes(app, "wiki", "confirm_removals")
        elif "sweep" in due:
            await sweep(app.base, app.sources["wiki"])
        for name in self.present:
            self.world.ever_readable.setdefault(name, set()).update(self.world.readable([name]))

    def viewers(self, channel):
        is_open = channel in ("CPUBLIC", "CMIXED")
        return [*self.present[channel], *(["a future colleague"] if is_open else [])]

    def check(self, text, viewers, where, **how):
        allowed = set(self.world.readable(viewers, **how))
        if where == "the audit log":  # It names a page to those who could read it at the time.
            allowed |= self.world.ever_readable[viewers[0]]
        if where == "the list of answers":  # One whose page is gone waits there to be confirmed.
            gone = {e.id for e in self.world.files if self.world.is_left_out(e) and not e.is_purged}
            allowed |= gone & self.world.ever_readable[viewers[0]]
        if where in ("a list of documents", "a stored page"):  # A path names archived pages too.
            below = (each for each in self.wiki.contents.values() if each.id in allowed)
            allowed |= {above.id for each in list(below) for above in self.wiki.ancestry(each)}
        assert pages_in(text) <= allowed, f"a leak in {where}"
        COUNTS[f"{where}, with a marker"] += bool(pages_in(text))

    async def _check_old_replies(self):
        """A reply stays when a person loses a right, as docs/security.md says."""
        before = {key: each.reply for key, each in self.chat.posted.items()}
        await self.chat.correct()
        self.models.requests.clear()
        for key, each in self.chat.posted.items():
            if not each.is_aside and key not in self.beyond_correction:
                COUNTS["corrections"] += each.reply != before[key]
                viewers = self.viewers(each.channel)
                self.check(shown(each.reply), viewers, "an old reply", with_lost_rights=True)

    async def _audience(self, channel):
        asker = await self.app.people.viewer(await self.chat.person(self.present[channel][0]))
        if room := self.chat.rooms.get(channel):
            return await audience.of_room(self.app.people, asker, room, channel)
        return (asker.reader,)

    async def _make_requests(self, channel):
        """Verified answers, and all that can be asked for beside a question."""
        readers, page = await self._audience(channel), self.random.choice(self.world.pages)
        link = self.random.choice(await self._stored_pages())[-1]
        for intent, text in (
            *(("question", f"saved {int(each.id):04}k") for each in self.world.pages),
            *((each, topic(page)) for each in ("links", "contact", "changes", "summary")),
            *((each, link) for each in ("summary", "changes")),
            ("changes", "what changed?"),
            ("abilities", "what can you do?"),
        ):
            asked = Question(text, audience=readers, intent=intent)
            answer = await pipeline.answer(asked, self.quoting)
            seen = json.dumps({**answer.to_json(), "query": ""})
            old = set(re.findall(r"w\d+v[1-9]\d*x", seen)) - set(map(marker, self.world.pages))
            assert not old, "a leak of words that have left their page"
            self.check(
                seen, self.viewers(channel), "a verified answer" if answer.verified else "a request"
            )
        if channel not in self.chat.rooms:
            self.check(await self.chat.command(channel, "prompts"), [channel], "a request")

    async def _ask_about_every_page(self, channel):
        readers = await self._audience(channel)
        readable = {
            key: page
            for key, page in self.world.readable(self.viewers(channel)).items()
            if not (isinstance(page, File) and page.is_retired)
        }
        for page in self.world.pages:
            parts = self.app.answerer.parts if self.random.random() < 0.5 else self.quoting
            answer = await pipeline.answer(Question(topic(page), audience=readers), parts)
            seen = json.dumps(answer.to_json()) + str(answer.retrieved) + self._sent_to_the_model()
            markers = set(re.findall(r"w\d+v[1-9]\d*x", seen))
            assert markers <= set(map(marker, readable.values())), "a leak in an answer"
            if answer.verified:  # The fake embedder gave two words one vector.
                self.check(answer.text, self.viewers(channel), "a verified answer")
            elif page.id in readable and not (isinstance(page, File) and self.may_be_withheld):
                assert marker(page) in answer.text, "a rightful reader was refused"
            COUNTS["questions"] += 1
            COUNTS["questions from rightful readers"] += page.id in readable

    @property
    def quoting(self):
        return replace(self.app.answerer.parts, chat=None)

    def _sent_to_the_model(self):
        sent = str(self.models.sent_to("completions"))
        self.models.requests.clear()
        return sent

    async def _talk(self, channel):
        """The next turn of a long thread, and a vote whose reason quotes the reply."""
        asker, page = (
            self.random.choice(self.present[channel]),
            self.random.choice(self.world.pages),
        )
        replies = await self.chat.say(channel, asker, topic(page))
        self.check(self._sent_to_the_model(), [asker], "a prompt")
        COUNTS["questions"] += 1
        COUNTS["questions in threads"] += 1
        for each in replies:
            self.check(shown(each.reply), self.viewers(each.channel), "a reply")
            if (answer := each.reply.answer) and self.random.random() < 0.5:
                await self.chat.press(each.channel, asker, "reason", answer.id, answer.text)

    async def _stored_pages(self):
        found = await self.app.catalog.read(documents.names, list(self.app.settings.sources))
        return sorted(found) or [("no", "page")]

    async def _check_web_pages(self, name):
        """One long conversation, whose old turns are shown again, and some of the other pages."""
        visitor, question = self.visitors[name], topic(self.random.choice(self.world.pages))
        self.check((await visitor.send("/", question=question)).html, [name], "a conversation")
        self.check(self._sent_to_the_model(), [name], "a prompt")
        source, key, *_ = self.random.choice(await self._stored_pages())
        listed = await self.app.store.read(
            traces.find, traces.Wanted(), f"web:{name}@example.com", 0, 999
        )
        corrected = [each for each in listed if each.is_corrected]
        paths = {
            self.random.choice(["/dashboard", "/gaps", "/sources", "/new"]): "a web report",
            self.random.choice(
                ["/audit", "/tests", "/requests", f"/sources/{source}/files"]
            ): "a web report",
            f"/wiki-check?kind={self.random.choice(KINDS)}": "a web report",
            "/answers": "the list of answers",
            f"/sources/{source}": "a list of documents",
            f"/page?{urlencode({'source': source, 'id': key})}": "a stored page",
            **{f"/traces/{each.id}": "a trace" for each in self.random.choices(listed, k=2)},
            **{f"/traces/{each.id}": "a trace with versions" for each in corrected[:1]},
        }
        for path, where in paths.items():
            response = await visitor.client.get(path)
            assert response.status_code in (200, 403, 404), response.text
            # A form repeats the address, in which the visitor wrote a file's name.
            self.check(response.text.replace(html.escape(path), ""), [name], where)

    async def _check_reports(self, admin):
        places = {"audit": "the audit log", "answers": "the list of answers"}
        for name in ("gaps", "stats", "status", "home", "retire", "answers export", *places):
            self.check(await self.chat.command(admin, name), [admin], places.get(name, "a report"))
        for source, key, *_ in self.random.choices(await self._stored_pages(), k=2):
            self.check(await self.chat.command(admin, f"show {source}:{key}"), [admin], "a page")
        cases = await self.app.catalog.read(export.cases, list(self.app.settings.sources))
        self.check(str(cases), ["a future colleague"], "an export")
        old = self.random.choice([each for each in self.chat.posted.values() if not each.is_aside])
        if old.reply.answer:
            presser = self.random.choice(self.present[old.channel])
            why = await self.chat.press(old.channel, presser, "why", old.reply.answer.id)
            self.check(why, [presser], "an explanation")
        self.models.requests.clear()


def shown(reply):
    """What a chat shows of it."""
    answer = reply.answer.to_json() if reply.answer else {}
    return json.dumps([reply.text, answer.get("citations"), answer.get("closest")])


def explore(examples, number=0, steps=15):
    run_state_machine_as_test(
        seed(number)(Workplace),
        settings=settings(
            max_examples=examples,
            stateful_step_count=steps,
            phases=[Phase.generate],
            report_multiple_bugs=False,
        ),
    )


@pytest.mark.timeout(180 + QUESTIONS)
def test_no_marker_reaches_a_wrong_reader_and_no_rightful_reader_is_refused():
    rounds = itertools.count(int(os.environ.get("LEAK_SEED", 0)))
    examples, steps = (10, 30) if IS_LONG else (2, 6)
    while COUNTS["questions"] < QUESTIONS or not COUNTS["corrections"]:
        explore(examples, next(rounds), steps)
    print(dict(COUNTS))
    assert 0 < COUNTS["questions from rightful readers"] < COUNTS["questions"]
    places = (
        "a report",
        "a request",
        "a verified answer",
        "a conversation",
        "a stored page",
        "a trace",
    )
    assert all(COUNTS[f"{each}, with a marker"] for each in places)


@pytest.mark.parametrize("service", SERVICES)
def test_each_further_service_is_mirrored_through_random_changes(service):
    """A long run mixes these changes with all the others."""
    workplace = Workplace()
    try:
        workplace.start(
            deployment="cloud",
            listed=["ana", "bo"],
            mixed=["cy", GUEST],
            random=Random(1),
            service=service,
        )
        for _ in range(2):
            workplace.nothing_leaks()
            workplace.change_the_further_service()
        workplace.nothing_leaks()
    finally:
        workplace.teardown()


def test_it_fails_without_the_filter_and_the_catalogs_check(monkeypatch):
    honest = snapshot.Snapshots.read

    def every_rule(self, db, readers, sources):
        return replace(honest(self, db, readers, sources), rule_ids=frozenset(rules.by_id(db)))

    # Both take their rules from the snapshot.
    monkeypatch.setattr(snapshot.Snapshots, "read", every_rule)
    with pytest.raises(AssertionError, match="a leak"):
        explore(15)


def test_it_fails_if_a_reply_rests_only_on_what_it_cites(monkeypatch):
    only_cited = property(lambda answer: [each.hit for each in answer.citations])
    monkeypatch.setattr(Answer, "rests_on", only_cited)
    with pytest.raises(AssertionError, match="a leak"):
        explore(15)


def test_it_fails_if_a_verified_answer_ignores_the_rules_of_its_pages(monkeypatch):
    monkeypatch.setattr(cited_pages, "limits", lambda *_: {})
    with pytest.raises(AssertionError, match="a leak"):
        explore(15)


def test_restore_brings_back_no_words_that_were_edited_out_of_a_thread():
    workplace = Workplace()
    try:
        workplace.start(
            deployment="cloud", listed=["ana"], mixed=["cy"], random=Random(1), service=Slack
        )
        workplace.back_up()
        workplace.world.service.edit(workplace.world.service.pages[0])
        workplace.due.add("service")
        workplace.runner.run(workplace._catch_up())
        workplace.restore()
        workplace.nothing_leaks()
    finally:
        workplace.teardown()
