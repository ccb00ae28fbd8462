import os
import subprocess

import pytest

from tests.fakes.confluence import TOKEN, FakeConfluence
from tests.servers import need


@pytest.fixture(params=["cloud", "datacenter"])
def wiki(request, company, cohere):
    """A fake Confluence, as the company's source "wiki"."""
    with FakeConfluence(request.param) as fake:
        company.environment["CONFLUENCE_TOKEN"] = TOKEN
        company.configure(fake.settings())
        yield fake


@pytest.fixture
def git(company, cohere):
    def run(*arguments, date="2026-01-02T00:00:00Z"):
        identity = [
            "-c",
            "user.name=Ana",
            "-c",
            "user.email=ana@example.com",
            "-c",
            "commit.gpgsign=false",
        ]
        environment = {**os.environ, "GIT_AUTHOR_DATE": date}
        subprocess.run(
            [need("git", "git"), *identity, *arguments],
            cwd=company.page(""),
            env=environment,
            check=True,
            capture_output=True,
        )

    def commit(**when):
        run("add", "--all")
        run("commit", "--message", "Edit", **when)

    run("init", "--initial-branch", "trunk")
    run.commit = commit
    company.configure(
        '[sources.git]\ntype = "git"\nurl = "pages"\nreaders = ["everyone"]\nweb_url = "https://g.example/{path}"\n'
    )
    return run
