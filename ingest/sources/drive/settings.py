"""A Google Drive source's settings."""

import re
from typing import Annotated, ClassVar, Self

from pydantic import AfterValidator, Field, model_validator

from ingest.sources.http import RemoteSettings, WebAddress
from ingest.sources.settings import CompanySettings
from knowledge.settings import LocalPath


def _id(text: str) -> str:
    """People paste the address of a drive or a folder as often as its id."""
    if found := re.fullmatch(r"(?:https://\S+/folders/)?([\w-]+)/?(?:\?\S*)?", text.strip(), re.A):
        return found[1]
    raise ValueError(f'"{text}" is not the id or the address of a shared drive or a folder')


Id = Annotated[str, AfterValidator(_id)]


class DriveOptions(CompanySettings, RemoteSettings):
    """All that can be set for Google Drive. `source.py` adds the way to open it."""

    hides_folders: ClassVar[bool] = True
    if_nothing_is_company_wide: ClassVar[str] = (
        "If these files are shared with a group of all staff, name its address in "
        "`company_groups`. If they are shared with your domain, name that in `company_domains`, "
        "and if that is by link only, also set company_links = true"
    )

    url: WebAddress = "https://www.googleapis.com/drive/v3"
    directory_url: WebAddress = "https://admin.googleapis.com/admin/directory/v1"
    key_file: LocalPath
    drives: tuple[Id, ...] = ()
    folders: tuple[Id, ...] = ()
    user: str | None = None
    admin: str | None = None
    company_domains: tuple[str, ...] = ()
    company_links: bool = False
    """Whether a file that those domains can open only by its link is for `everyone` too."""
    units_per_minute: int = Field(200_000, ge=1000)

    @model_validator(mode="after")
    def _has_something_to_read(self) -> Self:
        if not (self.drives or self.folders):
            raise ValueError("name what to read, in `drives` or `folders`")
        return self
