"""Who may read an issue: whoever may use Jira, may browse its project, and is in its level.

Its status may narrow that further.
"""

from typing import Any

from ingest.sources.doubt import DoubtError, Inquiry, Named, or_doubt, together
from ingest.sources.jira.api import Api
from ingest.sources.jira.people import People
from ingest.sources.jira.settings import JiraOptions
from ingest.sources.jira.workflows import Workflows
from ingest.sources.settings import group_principal
from knowledge import access
from knowledge.catalog.grants import Grant
from knowledge.errors import HttpError

_ADMINISTER = "That takes the permission Administer Jira"
_TEAM_MANAGED = (
    "its project is team-managed, and Jira does not reliably tell who may read those. If it is "
    'Open or Limited, set team_managed = {{ {} = ["everyone"] }}'
)
_RESTRICTED = "it is restricted to some of its team-managed project's roles, or may be"
_NO_LEVELS = "it has a security level, and Data Center does not tell who is in one"
_HIDDEN_LEVEL = (
    "it may have a security level, and Jira leaves that field out. Show Security Level in the "
    "project's field configuration"
)
_FOR_NO_COLLEAGUE = "sd.customer.portal.only"


class Permissions:
    """Schemes are shared, but their roles and leads are each project's own."""

    def __init__(self, source: str, settings: JiraOptions, api: Api, people: People) -> None:
        self._source, self._settings, self._api, self._people = source, settings, api, people
        self._project = Inquiry[str, Any](
            lambda key: api.get(f"project/{key}"), "its project could not be read"
        )
        self._browsers = Inquiry(
            self._read_browsers,
            "its project's permissions could not be read. That takes a project admin",
        )
        self._level = Inquiry(
            self._read_level, f"its security level could not be read. {_ADMINISTER}"
        )
        self._role = Inquiry(
            self._read_role, "a project role could not be read. That takes a project admin"
        )
        self._products = Inquiry(api.get, f"it is not known who may use Jira. {_ADMINISTER}")
        self._without_a_level = Inquiry(self._find_those_without_a_level, _HIDDEN_LEVEL)
        self._workflows = Workflows(settings, api)

    async def grant(self, issue: str, fields: Any) -> Grant:
        try:
            layers = await or_doubt(
                self._layers(issue, fields), "its permissions could not be read"
            )
        except DoubtError as error:
            return Grant(access.rule(), str(error))
        return self._settings.grant(self._source, layers)

    async def _layers(self, issue: str, fields: Any) -> list[list[Named]]:
        project = await self._project(fields["project"]["key"])
        if project.get("style") == "next-gen" or project.get("simplified"):
            return await self._of_a_teams(project["key"], fields)
        lists = [await self._browsers(project["key"])]
        if "security" not in fields:  # An issue with no level has the field, as null.
            known = await self._without_a_level(project["key"])
            if known is not None and issue not in known:
                raise DoubtError(_HIDDEN_LEVEL)
        elif level := fields["security"]:
            if not self._api.is_cloud:
                raise DoubtError(_NO_LEVELS)
            lists.append(await self._level(level["id"]))
        lists += await self._workflows.limits(fields)
        layers = [
            [await self._named(each, project, fields) for each in holders] for holders in lists
        ]
        is_public = all(any(each["type"] == "anyone" for each in holders) for holders in lists)
        return layers if is_public else [*layers, [await self._licensed(None)]]

    async def _of_a_teams(self, project: str, fields: Any) -> list[list[Named]]:
        """The settings name a team-managed project's readers. Each still needs a licence."""
        named = {key.upper(): each for key, each in self._settings.team_managed.items()}
        if project not in named:
            raise DoubtError(_TEAM_MANAGED.format(project))
        restriction = fields.get("issuerestriction") or {}
        if fields.get("security") or restriction.get("issuerestrictions") != {}:
            raise DoubtError(_RESTRICTED)
        own = group_principal(self._source, "")
        readers = [
            await self._people.group(e.removeprefix(own)) if e.startswith(own) else ({e}, "")
            for e in named[project]
        ]
        return [readers, [await self._licensed(None)]]

    async def _named(self, holder: Any, project: Any, fields: Any) -> Named:
        people, given = self._people, holder.get("parameter")
        match holder["type"]:
            case "anyone":
                return {access.ANYONE}, ""
            case "group" if given:
                return await people.group(
                    given, holder.get("value") if self._api.is_cloud else None
                )
            case "user":
                return people.person(holder.get("user") or {"accountId": given, "key": given}), ""
            case "projectRole":
                return await self._role((project["key"], given))
            case "projectLead":
                return people.person(project.get("lead")), ""
            case "reporter" | "assignee" as whom:
                return people.person(fields.get(whom)), ""
            case "applicationRole":
                return await self._licensed(given)
            case other:
                return (
                    set(),
                    ""
                    if other == _FOR_NO_COLLEAGUE
                    else f"Footnote does not follow a grant to {other}",
                )

    async def _licensed(self, product: str | None) -> Named:
        """The users of one product, or of any."""
        groups = [
            await self._people.group(*group)
            for role in await self._products("applicationrole")
            if product in (None, "", role["key"])
            for group in [(e["name"], e["groupId"]) for e in role.get("groupDetails", ())]
            or [(e,) for e in role["groups"]]
        ]
        return together(groups)

    async def _read_browsers(self, project: str) -> list[Any]:
        scheme = await self._api.get(f"project/{project}/permissionscheme", expand="all")
        return [
            each["holder"]
            for each in scheme["permissions"]
            if each["permission"] == "BROWSE_PROJECTS"
        ]

    async def _find_those_without_a_level(self, project: str) -> set[str] | None:
        """The ids of those issues. None if the project has no scheme of levels, so none has one."""
        try:
            await self._api.get(f"project/{project}/issuesecuritylevelscheme")
        except HttpError as error:
            if error.status != 404:
                raise
            return None
        jql = self._settings.narrowed(f'project = "{project}" AND level is EMPTY')
        return {each["id"] async for each in self._api.search(jql, fields="id")}

    async def _read_level(self, level: str) -> list[Any]:
        members = self._api.each(
            "issuesecurityschemes/level/member", "values", levelId=level, expand="all"
        )
        return [
            each["holder"] async for each in members if str(each["issueSecurityLevelId"]) == level
        ]

    async def _read_role(self, role: tuple[str, str]) -> Named:
        found: list[Named] = []
        for actor in (await self._api.get("project/{}/role/{}".format(*role)))["actors"]:
            if group := actor.get("actorGroup"):
                found.append(await self._people.group(group["name"], group.get("groupId")))
            elif actor.get("type") == "atlassian-group-role-actor":
                found.append(await self._people.group(actor["name"]))
            elif actor.get("type") == "atlassian-user-role-actor":
                found.append(
                    (self._people.person(actor.get("actorUser") or {"name": actor["name"]}), "")
                )
        return together(found)
