"""Jira's routes that make and read one issue, from Atlassian's reference, and a webhook's end."""

from aiohttp import web

from tests.fakes.loopback import Loopback

TOKEN = "tracker-token"


class FakeTracker(Loopback):
    def __init__(self):
        super().__init__()
        self.issues = {}
        self.hooks = []
        """Each call's headers and body."""

    async def handle(self, request):
        if (fault := await self.fault(request.method)) is not None:
            return fault
        if request.path == "/hook":
            self.hooks.append((request.headers, await request.read()))
            return web.Response(status=204)
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return web.json_response({"errorMessages": ["You are not authenticated."]}, status=401)
        if request.method == "POST" and request.path == "/rest/api/2/issue":
            return self._create((await request.json())["fields"])
        if not (fields := self.issues.get(key := request.path.removeprefix("/rest/api/2/issue/"))):
            return web.json_response({"errorMessages": ["Issue does not exist."]}, status=404)
        return web.json_response({"key": key, "fields": {"status": fields["status"]}})

    def finish(self, key):
        self.issues[key]["status"] = {"name": "Erledigt", "statusCategory": {"key": "done"}}

    def _create(self, fields):
        summary = fields.get("summary", "")
        wrong = {
            "project": fields.get("project") != {"key": "HELP"},
            "issuetype": fields.get("issuetype") != {"name": "Task"},
            "summary": not 0 < len(summary) < 255 or "\n" in summary,
            "description": not isinstance(fields.get("description", ""), str),
        }
        if errors := {name: "It is not valid." for name, is_wrong in wrong.items() if is_wrong}:
            return web.json_response({"errorMessages": [], "errors": errors}, status=400)
        status = {"name": "To Do", "statusCategory": {"key": "new"}}
        self.issues[key := f"HELP-{len(self.issues) + 1}"] = fields | {"status": status}
        return web.json_response({"id": "10000", "key": key}, status=201)
