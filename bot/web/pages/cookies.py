"""The cookies of the pages."""

from dataclasses import dataclass
from typing import Literal

from fastapi import Request, Response

from bot.settings import HttpSettings
from knowledge.document import digest

Name = Literal["session", "return", "attempt", "conversation"]


@dataclass(frozen=True)
class Cookies:
    """A browser shares cookies among all ports of a host, so each bot names its own."""

    http: HttpSettings
    request: Request

    def get(self, name: Name) -> str:
        return self.request.cookies.get(self._own(name), "")

    def set(self, response: Response, name: Name, value: str, seconds: int | None) -> None:
        """With 0 seconds, that deletes it. With None, it lasts until the browser is closed."""
        is_secure, path = (self.http.url or "").startswith("https:"), self.http.root_path or "/"
        response.set_cookie(
            self._own(name), value, seconds, path=path, secure=is_secure, httponly=True
        )

    def _own(self, name: Name) -> str:
        return f"footnote_{name}_{digest(self.http.url or self.request.headers.get('host'))[:8]}"
