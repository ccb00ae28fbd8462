"""A Jira source's settings."""

import re
from typing import Annotated, ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from ingest.sources.http import RemoteSettings, WebAddress
from ingest.sources.settings import CompanySettings
from knowledge.access import Principal

RESOLVED = "resolution is not EMPTY OR statusCategory = Done"  # Many workflows set no resolution.
# Jira's own groups, such as jira-software-users. Newer Cloud sites add their name at the end.
_LICENCE_GROUP = re.compile(r"jira-([a-z-]+-)?users(-.+)?", re.I)


class JiraOptions(CompanySettings, RemoteSettings):
    """All that can be set for Jira. `source.py` adds the way to open it."""

    search_may_lag: ClassVar[bool] = True
    finds_accounts: ClassVar[bool] = True
    if_nothing_is_company_wide: ClassVar[str] = (
        "If a group of all staff has access to Jira and may browse these projects, name it in "
        "`company_groups`. Jira's own groups of users count there only with `all_staff_have_jira`."
    )

    deployment: Literal["cloud", "datacenter"] | None = None
    projects: tuple[Annotated[str, Field(pattern=r"^[A-Za-z]\w*$")], ...] = Field(min_length=1)
    jql: str = RESOLVED
    user: str | None = None
    token_env: str = "JIRA_TOKEN"
    api_url: WebAddress | None = None
    all_staff_have_jira: bool = False
    open_statuses: tuple[str, ...] = ()
    """On Data Center, the statuses that an admin knows not to limit who may browse an issue."""
    team_managed: dict[str, tuple[Principal, ...]] = Field(default_factory=dict)
    """By key, the readers of each team-managed project. Jira does not reliably tell them."""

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

    @property
    def whole_company(self) -> tuple[str, ...]:
        """The group that comes with a licence holds only those who have one."""
        if self.all_staff_have_jira:
            return self.company_groups
        return tuple(each for each in self.company_groups if not _LICENCE_GROUP.fullmatch(each))

    @property
    def cautions(self) -> list[str]:
        return [
            f"{each} holds only those with a Jira licence, so it is not taken for the whole "
            "company. If every colleague has one, set all_staff_have_jira = true. Otherwise, take "
            "it out of `company_groups`."
            for each in self.company_groups
            if each not in self.whole_company
        ]

    def narrowed(self, condition: str) -> str:
        """The JQL for those of the wanted issues that meet a condition."""
        return f"{condition} AND ({self.jql})" if self.jql.strip() else condition
