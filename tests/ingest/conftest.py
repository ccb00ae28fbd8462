import pytest

from tests.fakes.confluence import TOKEN, FakeConfluence


@pytest.fixture(params=["cloud", "datacenter"])
def wiki(request, company, cohere):
    """A fake Confluence, as the company's source "wiki"."""
    with FakeConfluence(request.param) as fake:
        company.environment["CONFLUENCE_TOKEN"] = TOKEN
        company.configure(fake.settings())
        yield fake
