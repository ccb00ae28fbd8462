"""A small website with ETags. It can also stand in as a proxy."""

from aiohttp import web

from knowledge.document import digest
from tests.fakes.loopback import Loopback


class FakeWebsite(Loopback):
    def __init__(self):
        super().__init__()
        self.pages = {}
        """By path: HTML, bytes, a status, or ("redirect", address)."""
        self.requests = []

    async def handle(self, request):
        page = self.pages.get(request.path, 404)
        if (fault := await self.fault(request.path)) is not None:
            response = fault
        elif isinstance(page, int):
            response = web.Response(status=page)
        elif isinstance(page, tuple):
            response = web.Response(status=302, headers={"Location": page[1]})
        elif request.headers.get("If-None-Match") == f'"{digest(page)}"':
            response = web.Response(status=304)
        else:
            content = (
                {"text": page, "content_type": "text/html"}
                if isinstance(page, str)
                else {"body": page}
            )
            response = web.Response(headers={"ETag": f'"{digest(page)}"'}, **content)
        self.requests.append((request.path, response.status))
        return response
