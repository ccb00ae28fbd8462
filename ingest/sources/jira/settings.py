"""A Jira source's settings."""

from typing import Annotated, ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from ingest.sources.http import RemoteSettings, WebAddress
from ingest.sources.settings import CompanySettings

RESOLVED = "resolution is not EMPTY"


class JiraOptions(CompanySettings, RemoteSettings):
    """All that can be set for Jira. `source.py` adds the way to open it."""

    search_may_lag: ClassVar[bool] = True

    deployment: Literal["cloud", "datacenter"] | None = None
    projects: tuple[Annotated[str, Field(pattern=r"^[A-Za-z]\w*$")], ...] = Field(min_length=1)
    jql: str = RESOLVED
    user: str | None = None
    token_env: str = "JIRA_TOKEN"
    api_url: WebAddress | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.is_cloud and not self.user:
            raise ValueError("Jira Cloud needs `user`: the e-mail address of the token's owner")
        if "order by" in self.jql.lower():
            raise ValueError("leave ORDER BY out of `jql`")
        return self

    @property
    def is_cloud(self) -> bool:
        is_hosted = (urlsplit(self.url).hostname or "").endswith((".atlassian.net", ".jira.com"))
        return self.deployment == "cloud" if self.deployment else is_hosted
