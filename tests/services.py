"""Further sources for the leak test, each with its service's rule in none of Footnote's code.

A service makes random changes to itself. `holds` says what a person is there, and `may_read`
whether that opens a page.
"""

from dataclasses import dataclass
from typing import Any

from tests.dokuwiki import DokuWiki
from tests.fakes import drive, jira, sharepoint
from tests.fakes.slack import FakeSlack
from tests.world import MEMBERS, body


@dataclass(eq=False)
class Remote:
    id: str
    version: int = 0
    thing: Any = None
    """What the fake has for it."""

    @property
    def title(self):
        return f"Title w{self.id}v0x"


class Service:
    def __init__(self, stack, folder, random):
        self.random, self.pages, self.environment, self.events = random, [], {}, []
        self.start(stack, folder)

    def add(self):
        self.pages.append(page := Remote(str(700 + len(self.pages))))
        page.thing = self.create(page)
        self.edit(page)

    def edit(self, page=None):
        page = page or self.random.choice(self.pages)
        page.version += 1
        self.write(page)

    def write(self, page):
        page.thing.write(body(page))

    def change(self):
        self.random.choice([self.add, self.edit, self.share, self.share, self.join_or_leave])()

    def join_or_leave(self):
        self.team ^= {self.random.choice(MEMBERS)}

    def holds(self, name):
        return {f"is {name}", *["in the team"] * (name in self.team)}

    def some(self, choices):
        return self.random.sample(choices, self.random.randint(0, 2))


class Slack(Service):
    def start(self, stack, _folder):
        self.fake = fake = stack.enter_context(FakeSlack())
        fake.limits.clear()
        people = [fake.user(each) for each in MEMBERS]
        self.channels = [fake.channel(*people[:2], is_private=each) for each in (False, True)]
        self.table = {"type": "slack", "channels": self.channels, "calls_per_minute": 99999}
        self.environment = fake.environment()

    def create(self, page):
        channel = self.channels[len(self.pages) % 2]
        return channel, self.fake.thread(channel, "UANA", page.title, ("UBO", "Soon."))[1]

    def write(self, page):
        self.events.append(self.fake.edit(*page.thing, body(page)))

    def share(self):
        self.fake.channels[self.random.choice(self.channels)]["is_private"] ^= True

    def join_or_leave(self):
        facts = self.fake.channels[self.random.choice(self.channels)]
        facts["members"] = sorted({*facts["members"]} ^ {f"U{self.random.choice(MEMBERS).upper()}"})

    def holds(self, name):
        return {
            each
            for each in self.channels
            if f"U{name.upper()}" in self.fake.channels[each]["members"]
        }

    def may_read(self, page, held):
        return page.thing[0] in held or not self.fake.channels[page.thing[0]]["is_private"]


class Drive(Service):
    GRANTS = (
        *map(drive.user, MEMBERS),
        *(drive.group("outer"), drive.domain(), drive.domain(found=False), drive.domain("x.org")),
    )

    def start(self, stack, folder):
        self.fake = fake = stack.enter_context(drive.FakeDrive())
        self.team = {"bo"}
        fake.groups |= {"outer": {"team"}, "team": self.team}
        self.folders = [fake.add("Top", None, drive.user("ana"), is_drive=True)]
        for grants in ([drive.domain()], []):
            self.folders.append(fake.add("Folder", self.folders[-1], *grants))
        self.table = fake.settings(
            folder, drives=[self.folders[0].id], company_domains=["example.com"]
        )

    def create(self, page):
        return self.fake.doc(page.title, self.folders[len(self.pages) % 3])

    def share(self):
        item = self.random.choice(list(self.fake.files.values()))
        item.grants = self.some(self.GRANTS)
        item.is_limited = item in self.folders[1:] and self.random.random() < 0.5

    def may_read(self, page, held):
        """Anything above lets a person in, but each limited folder must itself name them."""

        def names_them(item):
            for each in item.grants:
                if each["type"] == "domain" and each["domain"] == "example.com":
                    yield each["allowFileDiscovery"]
                yield each["type"] == "group" and "in the team" in held
                yield (
                    each["type"] == "user"
                    and f"is {each['emailAddress'].partition('@')[0]}" in held
                )

        line = page.thing.line
        limited = [each for each in line if each.is_limited]
        return any(any(names_them(e)) for e in line) and all(any(names_them(e)) for e in limited)


class SharePoint(Service):
    WHO = (
        *map(sharepoint.person, MEMBERS),
        *(3, sharepoint.ALL_USERS, (sharepoint.ALL_USERS, sharepoint.LIMITED)),
    )

    def start(self, stack, folder):
        self.fake = fake = stack.enter_context(sharepoint.FakeSharePoint(folder))
        self.team = fake.groups["team"] = {"bo"}
        fake.users["di"] = {}
        visitors = {3: ("Visitors", [sharepoint.entra("team")])}
        site = fake.add("HR", "site", assigned=[sharepoint.ALL_USERS], groups=visitors)
        library = fake.add("Documents", "library", site)
        self.folders = [library, fake.add("Folder", "folder", library, [3])]
        self.table = fake.settings(site) | {"company_groups": ["all-users"]}

    def create(self, page):
        return self.fake.add(f"{page.title}.md", "file", self.folders[len(self.pages) % 2])

    def share(self):
        item = self.random.choice([*self.folders, *(each.thing for each in self.pages)])
        item.assigned = self.some(self.WHO) or None
        item.is_draft = (
            item is not self.pages[0].thing and item.kind == "file" and self.random.random() < 0.2
        )

    def may_read(self, page, held):
        item = page.thing
        while item.assigned is None:
            item = item.parent
        theirs = [sharepoint.ALL_USERS, *[3] * ("in the team" in held)]
        theirs += [sharepoint.person(each) for each in MEMBERS if f"is {each}" in held]
        return not page.thing.is_draft and any(each in theirs for each in item.assigned)


class Jira(Service):
    WHO = (*(f"user {each}" for each in MEMBERS), "group team", "reporter", f"group {jira.STAFF}")

    def start(self, stack, _folder):
        self.fake = fake = stack.enter_context(jira.FakeJira())
        self.team = {"bo"}
        fake.groups |= {jira.STAFF: set(MEMBERS), "team": self.team}
        fake.project("IT", f"group {jira.STAFF}")
        fake.levels["1"] = ["group team"]
        self.table, self.environment = (
            fake.settings() | {"company_groups": [jira.STAFF]},
            fake.environment,
        )

    def create(self, page):
        level, reporter = "1" if len(self.pages) % 2 else None, self.random.choice(MEMBERS)
        return self.fake.issue(self.fake.projects["IT"], page.title, level=level, reporter=reporter)

    def share(self):
        self.random.choice([self.fake.projects["IT"].browse, self.fake.levels["1"]])[:] = self.some(
            self.WHO
        )
        self.random.choice(self.pages).thing.level = self.random.choice(["1", None])

    def may_read(self, page, held):
        issue = page.thing
        theirs = {f"group {jira.STAFF}", *(each.replace("is ", "user ") for each in held)}
        theirs |= {"group team"} if "in the team" in held else set()
        theirs |= {"reporter"} if f"is {issue.reporter}" in held else set()
        layers = [issue.project.browse, *([self.fake.levels[issue.level]] if issue.level else [])]
        return all(theirs & {*each} for each in layers)


class RealDokuWiki(Service):
    """It is asked for its own verdict. A page is company-wide if every user may read it."""

    def start(self, stack, _folder):
        self.wiki, self.team = stack.enter_context(DokuWiki()), {"bo"}
        self.lines = ["* @user 1", "hr:* @user 0", "hr:* @team 1"]
        self.table, self.environment = (
            self.wiki.table | {"company_groups": ["user"]},
            self.wiki.environment,
        )
        self._save()

    def create(self, page):
        return f"{'hr:' * (len(self.pages) % 2)}w{page.id}v0x"

    def write(self, page):
        self.wiki.write(page.thing, f"====== {page.title} ======\n{body(page)}")
        self._verdicts.clear()

    def share(self):
        place = self.random.choice(["hr:*", *(each.thing for each in self.pages)])
        self.lines.append(
            f"{place} {self.random.choice(['@team', *MEMBERS])} {self.random.randint(0, 1)}"
        )
        self._save()

    def join_or_leave(self):
        super().join_or_leave()
        self._save()

    def holds(self, name):
        if not self._verdicts:
            self._verdicts |= {each: self.wiki.pages_open_to(each) for each in (*MEMBERS, "new")}
        return self._verdicts.get(name) or (
            set() if name in MEMBERS else set.intersection(*self._verdicts.values())
        )

    def may_read(self, page, held):
        return page.thing in held

    def _save(self):
        self.wiki.set_users({e: ["user", *["team"] * (e in self.team)] for e in (*MEMBERS, "new")})
        self.wiki.set_access(self.lines)
        self._verdicts = {}


SERVICES = Slack, Drive, SharePoint, Jira, RealDokuWiki
