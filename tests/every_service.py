"""A company that uses every kind of outside service, each played by its fake."""

import subprocess
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

from tests.fakes.drive import FakeDrive, domain
from tests.fakes.jira import STAFF, FakeJira
from tests.fakes.models import FakeCohere, FakeOpenAI
from tests.fakes.qdrant import FakeQdrant
from tests.fakes.sharepoint import FakeSharePoint, person
from tests.fakes.slack import FakeSlack
from tests.fakes.teams import FakeTeams
from tests.fakes.website import FakeWebsite
from tests.mirrors import as_toml


@contextmanager
def every_service(company, *, behind_the_proxy=False):
    sharepoint = FakeSharePoint(company.folder)
    sharepoint.tls = None if behind_the_proxy else sharepoint.tls
    kinds = {"slack": FakeSlack, "teams": FakeTeams, "cohere": FakeCohere, "openai": FakeOpenAI}
    kinds |= {"qdrant": FakeQdrant, "site": FakeWebsite, "drive": FakeDrive, "jira": FakeJira}
    made = {"sharepoint": sharepoint, **{name: kind() for name, kind in kinds.items()}}
    with ExitStack() as stack:
        for each in made.values():
            stack.enter_context(each).is_behind_the_proxy = behind_the_proxy
        fakes = SimpleNamespace(**made)
        company.add_settings('[models]\nchat = "openai:c"\n')
        for name, table in _sources_on(fakes, company.folder).items():
            company.add_settings(as_toml(name, table))
        for each in (fakes.teams, fakes.cohere, fakes.openai, fakes.jira):
            company.environment |= each.environment
        company.environment |= fakes.slack.environment() | {"QDRANT_URL": fakes.qdrant.url}
        yield fakes


def _sources_on(fakes, folder):
    slack, drive, tenant, jira = fakes.slack, fakes.drive, fakes.sharepoint, fakes.jira
    fakes.site.pages["/"] = "<h1>Canteen</h1><p>It opens at noon.</p>"
    _publish_as_a_repository(folder / "pages", folder / "repository", fakes.site)
    drive.doc("Travel", top := drive.add("Handbook", None, domain(), is_drive=True))
    site = tenant.add("HR", "site", assigned=[person("ana"), person("bo")])
    tenant.add("Parking.md", "file", tenant.add("Documents", "library", site))
    jira.issue(jira.project("IT", f"group {STAFF}"), "Printer jams")
    channel = slack.channel(ana := slack.user("ana"), bo := slack.user("bo"))
    slack.thread(channel, ana, "Where is the gym?", (bo, "On floor two."))
    everyone = {"readers": ["everyone"]}
    return {
        "site": {"type": "website", "url": fakes.site.url, **everyone},
        "git": {"type": "git", "url": f"{fakes.site.url}/wiki.git", "timeout": "10s", **everyone},
        "drive": drive.settings(folder, drives=[top.id], company_domains=["example.com"]),
        "sharepoint": {
            k: v for k, v in tenant.settings(site).items() if tenant.tls or k != "ca_file"
        },
        "jira": jira.settings(),
        "threads": {"type": "slack", "channels": [channel], "calls_per_minute": 9999},
    }


def _publish_as_a_repository(pages, folder, site):
    """Over git's plain HTTP protocol, which needs only the files."""
    git = ["git", f"--git-dir={folder}", f"--work-tree={pages}"]
    git += ["-c", "user.name=Tester", "-c", "user.email=tester@example.com"]
    for command in ("init", "add laptops.md", "commit --message=Add", "update-server-info"):
        subprocess.run([*git, *command.split()], cwd=pages, check=True, capture_output=True)
    files = (each for each in folder.rglob("*") if each.is_file())
    site.pages |= {f"/wiki.git/{each.relative_to(folder)}": each.read_bytes() for each in files}
