"""A Confluence source's settings."""

from dataclasses import replace
from typing import ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from ingest.sources.http import RemoteSettings, WebAddress
from ingest.sources.settings import MirrorSettings, group_principal
from knowledge.access import Policy

LICENSED_USERS = "ALL_LICENSED_USERS"


class ConfluenceOptions(MirrorSettings, RemoteSettings):
    """All that can be set for Confluence. `source.py` adds the way to open it."""

    shapes_documents: ClassVar[set[str]] = {"deployment"}

    deployment: Literal["cloud", "datacenter"] | None = None
    spaces: tuple[str, ...] = Field(min_length=1)
    user: str | None = None
    token_env: str = "CONFLUENCE_TOKEN"
    gateway_url: WebAddress | None = None
    skip_labels: tuple[str, ...] = ()
    attachments: bool = True
    company_groups: tuple[str, ...] | None = None
    space_permissions: bool = True

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.is_cloud and not self.user:
            raise ValueError(
                "Confluence Cloud needs `user`: the e-mail address of the token's owner"
            )
        if not self.space_permissions and "readers" not in self.model_fields_set:
            raise ValueError(
                "without `space_permissions`, `readers` must say who may read the spaces"
            )
        return self

    @property
    def is_hosted_by_atlassian(self) -> bool:
        return (urlsplit(self.url).hostname or "").endswith((".atlassian.net", ".jira.com"))

    @property
    def is_cloud(self) -> bool:
        return self.deployment == "cloud" if self.deployment else self.is_hosted_by_atlassian

    @property
    def site(self) -> str:
        return f"{self.location.removesuffix('/wiki')}/wiki" if self.is_cloud else self.location

    @property
    def licence_groups(self) -> tuple[str, ...]:
        """The names of the group that Confluence puts every new user into."""
        site = (urlsplit(self.url).hostname or "").partition(".")[0]
        return "confluence-users", f"confluence-users-{site}"

    def policy(self, name: str) -> Policy:
        groups = self.company_groups
        if groups is None and "readers" in self.model_fields_set:
            # Whoever names the readers vouches that they count as users of the wiki.
            groups = (*self.licence_groups, LICENSED_USERS)
        company = tuple(group_principal(name, group) for group in groups or ())
        return replace(super().policy(name), company=company)
