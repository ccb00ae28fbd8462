"""A SharePoint source's settings."""

from typing import ClassVar, Self
from urllib.parse import unquote

from pydantic import Field, model_validator

from ingest.sources.http import RemoteSettings, WebAddress
from ingest.sources.settings import CompanySettings
from knowledge.access import is_under
from knowledge.settings import LocalPath

ALL_USERS = "all-users"
"""The group for SharePoint's "Everyone except external users": the tenant's own people."""
_ONEDRIVE = ("Documents", "OneDrive", "OneDrive for Business")
_WITHOUT_FULL_CONTROL = (
    "Without full control, `readers` alone decides who reads it. Site pages and subsites are "
    "skipped, and so is every file that has permissions of its own."
)


class SharePointOptions(CompanySettings, RemoteSettings):
    """All that can be set for SharePoint. `source.py` adds the way to open it."""

    hides_folders: ClassVar[bool] = True
    if_nothing_is_company_wide: ClassVar[str] = (
        f'If the tenant is the whole company, set company_groups = ["{ALL_USERS}"]. '
        "You can also name an Entra group of all staff there, by its object id."
    )

    url: WebAddress = "https://graph.microsoft.com/v1.0"
    login_url: WebAddress = "https://login.microsoftonline.com"
    tenant: str = Field(pattern=r"^[\w.-]+$")
    client_id: str
    certificate_file: LocalPath | None = None
    secret_env: str = "SHAREPOINT_SECRET"
    sites: tuple[WebAddress, ...] = ()
    onedrives: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    full_control: bool = True
    restricted_sites: dict[WebAddress, tuple[str, ...]] = Field(default_factory=dict)
    """By site, the Entra groups of its restricted access policy, if the app is not told them."""
    units_per_minute: int = Field(800, ge=10)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not (self.sites or self.onedrives):
            raise ValueError("name what to read, in `sites` or `onedrives`")
        if self.full_control and not self.certificate_file:
            raise ValueError(
                "SharePoint tells its permissions only to an app with a certificate. Set "
                "`certificate_file`, or else full_control = false"
            )
        is_named = "readers" in self.model_fields_set and (self.libraries or not self.sites)
        if not (self.full_control or is_named):
            raise ValueError(
                "without `full_control`, name the `libraries`, and the `readers` of them all"
            )
        if not self.full_control and self.restricted_sites:
            raise ValueError(
                "without `full_control`, narrow `readers` in place of `restricted_sites`"
            )
        for site in self.restricted_sites:
            place = unquote(site).rstrip("/")
            is_a_onedrive = self.onedrives and "/personal/" in place.lower()
            if not is_a_onedrive and not any(is_under(unquote(e), place) for e in self.sites):
                raise ValueError(
                    f"{site} of `restricted_sites` is not among `sites`, nor above one, "
                    "nor the address of one of the `onedrives`"
                )
        return self

    def spellings(self, pattern: str) -> tuple[str, ...]:
        """A browser calls a OneDrive's library Documents, and Graph has two other names for it."""
        owner, *steps = pattern.split("/")
        is_a_onedrive = self.onedrives and steps and ("@" in owner or "*" in owner)
        if not is_a_onedrive or steps[0].casefold() not in map(str.casefold, _ONEDRIVE):
            return (pattern,)
        return tuple("/".join((owner, each, *steps[1:])) for each in _ONEDRIVE)

    @property
    def location(self) -> str:
        return f"{self.url.rstrip('/')} for {self.tenant}"

    @property
    def cautions(self) -> list[str]:
        return [] if self.full_control else [_WITHOUT_FULL_CONTROL]
