"""Jira Cloud and Data Center, from their OpenAPI descriptions."""

import base64
import itertools
import re
import uuid
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

from aiohttp import web

from tests.fakes.loopback import Loopback

TOKEN, USER, STAFF = "jira-token", "bot@example.com", "all-staff"


def group_id(name):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, name))


@dataclass(eq=False)
class Project:
    key: str
    browse: list
    """Each holder is a type, perhaps with a parameter."""
    roles: dict = field(default_factory=dict)
    """By id, names of users and groups."""
    lead: str = "lead"
    kind: str = "software"
    is_team_managed: bool = False
    hides_levels: bool = False
    """Its field configuration hides the security level, which is enforced all the same."""
    properties: dict = field(default_factory=dict)
    """By the names of an issue type and a status, the properties that its workflow has there."""


@dataclass(eq=False)
class Issue:
    id: str
    project: Project
    summary: str
    description: str = "Some words."
    comments: list = field(default_factory=list)
    """Each has `text`, and perhaps `visibility` or `internal`."""
    level: str | None = None
    reporter: str = "reporter"
    kind: str = "Task"
    status: str = "Done"
    parent: "Issue | None" = None
    is_resolved: bool = True
    restricted_to: list | None = field(default_factory=list)
    """In a team-managed project, the ids of roles. None if Jira leaves that field out."""
    is_indexed: bool = True
    edits: int = 0

    @property
    def key(self):
        return f"{self.project.key}-{self.id}"

    def write(self, text):
        self.description, self.edits = text, self.edits + 1


class FakeJira(Loopback):
    def __init__(self, deployment="cloud"):
        super().__init__()
        self.is_cloud, self.deployment = deployment == "cloud", deployment
        self.projects, self.issues, self.levels = {}, {}, {}
        self.groups = {STAFF: {"ana", "bo", "cy"}}
        self.products = {"jira-software": [STAFF]}
        self.inactive, self.is_admin, self.has_expired = set(), True, False
        self.hides_addresses = False
        self.display_names = {}
        self.page_size, self.requests = 1000, Counter()
        self._numbers = itertools.count(10_000)

    environment = property(lambda _: {"JIRA_TOKEN": TOKEN})

    def settings(self):
        own = {"type": "jira", "url": self.url, "deployment": self.deployment}
        own |= {"user": USER} if self.is_cloud else {"open_statuses": ["Done"]}
        return own | {"projects": list(self.projects)}

    def project(self, key, *browse, **facts):
        return self.projects.setdefault(key, Project(key, list(browse), **facts))

    def issue(self, project, summary, **facts):
        made = Issue(str(next(self._numbers)), project, summary, **facts)
        return self.issues.setdefault(made.id, made)

    async def handle(self, request):
        route = request.path.removeprefix(f"/rest/api/{3 if self.is_cloud else 2}/")
        call = re.sub(r"(?<=/)[A-Z\d][A-Z\d-]*(?=/|$)", "*", route)
        self.requests[call] += 1
        if (fault := await self.fault(call)) is not None:
            return fault
        basic = base64.b64encode(f"{USER}:{TOKEN}".encode()).decode()
        signed = f"Basic {basic}" if self.is_cloud else f"Bearer {TOKEN}"
        if self.has_expired or request.headers.get("Authorization") != signed:
            failed = {"X-Seraph-LoginReason": "AUTHENTICATED_FAILED"}
            status = 200 if call.startswith("search") else 401 if call == "myself" else 404
            return web.json_response(
                {"issues": [], "isLast": True, "total": 0}, status=status, headers=failed
            )
        status, found = 404, None
        if not self.is_admin and call.startswith(("applicationrole", "issuesecurity")):
            status = 403
        elif call == "workflows" and self.is_cloud and request.method == "POST":
            status, found = 401, self._workflows(await request.json()) if self.is_admin else None
        elif "level is" in request.query.get("jql", "") and not self.levels:
            status = 400  # With no scheme, there is no such field.
        elif call == "search" and self.is_cloud:
            status = 410
        else:
            with suppress(KeyError):
                found = self._answer(call, route.split("/"), request.query)
        if found is None:
            return web.json_response({"errorMessages": ["Refused"], "errors": {}}, status=status)
        return web.json_response(found)

    def _answer(self, call, steps, query):
        match call:
            case "myself":
                return self._user("bot")
            case "project/*":
                project = self.projects[steps[1]]
                style = (
                    {"style": "next-gen" if project.is_team_managed else "classic"}
                    if self.is_cloud
                    else {}
                )
                return {
                    "id": f"id-{project.key}",
                    "key": project.key,
                    "projectTypeKey": project.kind,
                    "lead": self._user(project.lead),
                    **style,
                }
            case "project/*/permissionscheme":
                browse = (
                    {"permission": "BROWSE_PROJECTS", "holder": self._holder(e)}
                    for e in self.projects[steps[1]].browse
                )
                return {
                    "permissions": [
                        {"permission": "CREATE_ISSUES", "holder": {"type": "anyone"}},
                        *browse,
                    ]
                }
            case "project/*/issuesecuritylevelscheme" if self.levels:
                return {"id": 10000, "levels": [{"id": each} for each in self.levels]}
            case "project/*/role/*":
                return {
                    "actors": [*map(self._actor, self.projects[steps[1]].roles.get(steps[3], ()))]
                }
            case "user/search":
                asked = query["query" if self.is_cloud else "username"].lower()
                names = {
                    name
                    for name in set().union(*self.groups.values())
                    for each in (f"{name}@example.com", self.display_names.get(name, name))
                    if each.lower().startswith(asked) or (not self.is_cloud and f".{asked}" in each)
                }
                return [*map(self._user, sorted(names))][: int(query["maxResults"])]
            case "applicationrole":
                return [{"key": key, "groups": groups} for key, groups in self.products.items()]
            case "group/member":
                name = (
                    {group_id(each): each for each in self.groups}[query["groupId"]]
                    if "groupId" in query
                    else query["groupname"]
                )
                return self._page(
                    "values", [*map(self._user, sorted(self.groups[name]))], query, 50
                )
            case "issuesecurityschemes/level/member" if self.is_cloud:
                level = query["levelId"]
                members = [
                    {"issueSecurityLevelId": level, "holder": self._holder(e)}
                    for e in self.levels[level]
                ]
                return self._page("values", members, query, 50)
            case "search" | "search/jql" if self.is_cloud == (call == "search/jql"):
                return self._search(query)
            case "issue/*":
                return self._issue(self.issues[steps[1]], query)
            case "issue/*/comment":
                return self._page("comments", self._comments(self.issues[steps[1]]), query, 100)
            case "/rest/servicedeskapi/request/*/comment":
                comments = enumerate(self.issues[steps[4].partition("-")[2]].comments)
                return {
                    "values": [
                        {"id": str(n), "public": not e.get("internal")} for n, e in comments
                    ],
                    "isLastPage": True,
                }
        return None

    def _workflows(self, body):
        """A workflow names its statuses by references, which need not be their ids."""
        [wanted] = body["projectAndIssueTypes"]
        project = self.projects[wanted["projectId"].removeprefix("id-")]
        kind = wanted["issueTypeId"].removeprefix("id-")
        names = {each.status for each in self.issues.values()}
        steps = [
            {"statusReference": f"ref-{e}", "properties": project.properties.get((kind, e), {})}
            for e in names
        ]
        statuses = [{"id": f"id-{e}", "name": e, "statusReference": f"ref-{e}"} for e in names]
        return {"statuses": statuses, "workflows": [{"name": kind, "statuses": steps}]}

    def _search(self, query):
        jql = query["jql"]
        project, only = re.match(r'project = "(\w+)"|id = (\d+)', jql).groups()
        words = re.search(r'summary ~ "(.*?)"', jql)
        found = [
            each
            for each in list(self.issues.values())
            if each.is_indexed and (each.project.key == project or each.id == only)
            if each.is_resolved
            or "resolution is not EMPTY" not in jql
            or (each.status == "Done" and "OR statusCategory = Done" in jql)
            if not each.level or "level is EMPTY" not in jql
            if not words or words[1] in each.summary
        ]
        page = self._page(
            "issues",
            found,
            {**query, "startAt": query.get("nextPageToken") or query.get("startAt", 0)},
            100,
        )
        issues = [self._issue(each, query) for each in page["issues"]]
        if not self.is_cloud:
            return page | {"issues": issues}
        end = page["startAt"] + len(issues)
        return {
            "issues": issues,
            "isLast": end >= len(found),
            "nextPageToken": str(end) if end < len(found) else None,
        }

    def _issue(self, issue, query):
        fields = {
            "summary": issue.summary,
            "description": {"type": "doc"} if self.is_cloud else issue.description,
            "updated": f"2026-03-26T22:20:{issue.edits % 60:02}.000+0000",
            "security": issue.level and {"id": issue.level},
            "reporter": self._user(issue.reporter),
            "assignee": None,
            "project": {"id": f"id-{issue.project.key}", "key": issue.project.key},
            "resolution": {"name": "Done"} if issue.is_resolved else None,
            **self._place_in_its_workflow(issue),
        }
        if parent := issue.parent:
            inner = {"summary": parent.summary, **self._place_in_its_workflow(parent)}
            fields["parent"] = {"id": parent.id, "key": parent.key, "fields": inner}
        if issue.restricted_to is not None:
            roles = {"projectrole": issue.restricted_to} if issue.restricted_to else {}
            fields["issuerestriction"] = {"issuerestrictions": roles, "shouldDisplay": True}
        if issue.project.hides_levels:
            del fields["security"]
        found = {
            "id": issue.id,
            "key": issue.key,
            "fields": {n: fields[n] for n in query["fields"].split(",") if n in fields},
        }
        rendered = {"renderedFields": {"description": f"<p>{issue.description}</p>"}}
        return found | (rendered if query.get("expand") == "renderedFields" else {})

    def _place_in_its_workflow(self, issue):
        kind = {"id": f"id-{issue.kind}", "name": issue.kind, "subtask": issue.kind == "Sub-task"}
        category = {"statusCategory": {"key": "done" if issue.status == "Done" else "new"}}
        status = {"id": f"id-{issue.status}", "name": issue.status, **category}
        return {"issuetype": kind, "status": status}

    def _comments(self, issue):
        return [
            {"id": str(n), "renderedBody": f"<p>{each['text']}</p>"}
            | ({"visibility": each["visibility"]} if "visibility" in each else {})
            | ({"jsdPublic": not each.get("internal")} if self.is_cloud else {})
            for n, each in enumerate(issue.comments)
        ]

    def _holder(self, given):
        kind, _, name = given.partition(" ")
        if kind == "user":
            name = self._user(name).get("accountId") or self._user(name)["key"]
        own_id = {"value": group_id(name)} if kind == "group" and self.is_cloud else {}
        return {"type": kind, **({"parameter": name} if name else {}), **own_id}

    def _actor(self, name):
        kind = {"type": f"atlassian-{'group' if name in self.groups else 'user'}-role-actor"}
        if not self.is_cloud:
            return kind | {"name": name}
        if name in self.groups:
            return kind | {"actorGroup": {"name": name, "groupId": group_id(name)}}
        return kind | {"actorUser": {"accountId": self._user(name)["accountId"]}}

    def _user(self, name):
        own = (
            {"accountId": f"5b:{name}", "accountType": "atlassian"}
            if self.is_cloud
            else {"key": f"JIRAUSER{name}", "name": name}
        )
        return own | {
            **({} if self.hides_addresses else {"emailAddress": f"{name}@example.com"}),
            "displayName": self.display_names.get(name, name),
            "active": name not in self.inactive,
        }

    def _page(self, key, items, query, most):
        start = int(query.get("startAt", 0))
        end = start + min(int(query.get("maxResults", 50)), most, self.page_size)
        last = {"isLast": end >= len(items)} if key == "values" else {}
        return {key: items[start:end], "startAt": start, "total": len(items), **last}
