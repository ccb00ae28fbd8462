"""Who someone is, and who is in a conversation. Whatever Teams does not confirm is outside."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from functools import partial
from urllib.parse import quote

import structlog
from microsoft_teams.api import TeamsChannelAccount

from bot.attributes import Profile, cleaned
from bot.chat.messages import Incoming
from bot.chat.platform import Room
from bot.people import Person
from bot.platforms.changes import Changes, Kept
from bot.platforms.ids import TEAMS
from bot.platforms.recent import Recent
from bot.platforms.teams.activities import TeamsData, is_personal
from bot.platforms.teams.api import TeamsApi
from bot.store import Store, contacts
from bot.store.contacts import Contact
from knowledge.catalog import state
from knowledge.errors import ChatError

log = structlog.get_logger()

JOINED = "membersAdded"
_PAGE = 500
_MAX_PAGES = 60  # A team has 25,000 members at most.
_SEARCHED = 10
_PATIENCE = 600  # A rate limit is sat out, or an asker would be taken for a stranger.
_WHILE_TEAMS_WAITS = 4
_CONVERSATIONS = "teams conversations"


class TeamsPeople:
    """Identifies people, and the members of teams and chats, in one tenant."""

    def __init__(self, api: TeamsApi, store: Store) -> None:
        self._api = api
        self._store = store
        self._groups: dict[str, str] = {}
        self.changes = Changes(store, TEAMS)
        self._kept_members = Kept(self.changes, "members", list[Person])
        self._profiles = Recent(Profile())
        self._rosters = Recent[dict[str | None, str]]({})

    async def person(self, user_id: str, near: Incoming | None) -> Person:
        """Who someone is.

        Teams tells of a person only within a conversation, so the last one is remembered.
        """
        known = await self._store.read(contacts.get, TEAMS, user_id)
        places = {near.channel: is_personal(near)} if near else {}
        if known:
            places.setdefault(known.conversation, known.is_personal)
        for where, is_theirs in places.items():
            try:
                return await self._look_up(where, user_id, known, is_theirs=is_theirs)
            except ChatError as error:
                log.warning("someone could not be identified", cause=str(error))
        return Person(user_id)

    async def profile(self, person: Person, near: Incoming) -> Profile:
        """A profile card shows the office and the department, but no country and no contract."""
        data = TeamsData.of(near)

        async def read() -> Profile:
            wanted = "$select=officeLocation,department,country,employeeType"
            user = await self._api.graph(f"users/{quote(data.object_id or '', safe='')}?{wanted}")
            shown, private = ("officeLocation", "department"), ("country", "employeeType")
            return Profile(*(cleaned({key: user.get(key) for key in e}) for e in (shown, private)))

        own = await self._profiles.get(person.id, read) if data.object_id else Profile()
        zone = cleaned({"timezone": data.timezone})
        return replace(own, shown={**own.shown, **zone})

    async def find(self, name: str) -> list[str]:
        if not name.startswith("user:"):
            return []
        email = name.removeprefix("user:")
        if found := await self._store.read(contacts.with_email, TEAMS, email):
            return found
        for where in await self._store.read(state.value, _CONVERSATIONS) or ():
            # Teams finds a member only by their principal name, which need not be their address.
            ids = await self._rosters.get(where, partial(self._ids_by_address, where))
            with suppress(ChatError):
                person = await self._look_up(where, ids.get(email, email), None)
                return [person.id] if email in (person.email, person.sign_in_name) else []
        return []

    async def _ids_by_address(self, conversation: str) -> dict[str | None, str]:
        return {each.email: each.id for each in await self._members(conversation)}

    async def note_conversation(self, conversation: str) -> None:
        """Remember a team or chat, as a place to look for people who never wrote to the bot."""
        key = conversation.partition(";")[0]
        known = await self._store.read(state.value, _CONVERSATIONS) or []
        if key not in known:
            await self._store.write(state.put, _CONVERSATIONS, [key, *known][:_SEARCHED])

    async def may_be_a_group(self, conversation: str) -> bool:
        """True unless the conversation has exactly one person in it."""
        with suppress(ChatError, TimeoutError):
            async with asyncio.timeout(_WHILE_TEAMS_WAITS):
                return ";" in conversation or len(await self._members(conversation)) != 1
        return True

    async def room(self, message: Incoming) -> Room:
        """Who can see a conversation. A new guest counts at once."""
        try:
            kind = await self._kind(message)
            if kind not in ("standard", "private"):
                return Room()
            people = tuple(await self._present(message, kind))
        except ChatError as error:
            log.warning("a conversation's members could not be read", cause=str(error))
            return Room(is_unchecked=True)
        await self.note_conversation(message.channel)
        visibility = kind
        if kind == "standard":  # It is as open as its team.
            with suppress(ChatError):
                visibility = (await self._api.graph(f"teams/{await self.group(message)}")).get(
                    "visibility"
                )
        return Room(people, not people, visibility == "private", visibility == "public")

    async def _present(self, message: Incoming, kind: str) -> list[Person]:
        """Teams tells a bot when a team's members change, and a standard channel has just those."""
        read = partial(self._members, message.channel)
        if kind != "standard" or not (team := TeamsData.of(message).team):
            return await read()
        await self.changes.catch_up()
        return await (
            self._kept_members.get(team, read) if JOINED in self.changes.heard else read()
        )

    async def group(self, message: Incoming) -> str:
        """The team's id in Graph."""
        if not (team := TeamsData.of(message).team):
            raise ChatError("The activity names no team.")
        if team not in self._groups:
            found = await self._api.call("a team", lambda api: api.teams.get_by_id(team))
            self._groups[team] = found.aad_group_id or ""
        return self._groups[team]

    async def _kind(self, message: Incoming) -> str | None:
        data = TeamsData.of(message)
        if data.conversation_type != "channel":
            return "private"  # A group chat.
        if data.is_shared or data.channel_type:
            return "shared" if data.is_shared else data.channel_type
        if not (team := data.team):
            return "standard"
        listed = await self._api.call(
            "channels", lambda api: api.teams.get_conversations(team), _PATIENCE
        )
        return next(
            (each.type or "standard" for each in listed if each.id == message.channel), None
        )

    async def _members(self, conversation: str) -> list[Person]:
        found: list[Person] = []
        token = None
        for _ in range(_MAX_PAGES):
            page = await self._api.call(
                "members",
                lambda api, token=token: api.conversations.get_paged_members(
                    conversation, _PAGE, token
                ),  # type: ignore[misc]
                _PATIENCE,
            )
            found += [self._person(each) for each in page.members if not each.id.startswith("28:")]
            if not (token := page.continuation_token):
                return found
        raise ChatError("The conversation has too many members to list.")

    async def _look_up(
        self, conversation: str, key: str, known: Contact | None, *, is_theirs: bool = False
    ) -> Person:
        escaped = quote(key, safe=":@")
        person = self._person(
            await self._api.call(
                "a member",
                lambda api: api.conversations.get_member_by_id(conversation, escaped),
                _PATIENCE,
            )
        )
        if known and known.is_personal:  # That one lasts, while they may leave any other.
            conversation, is_theirs = known.conversation, True
        if (contact := Contact(TEAMS, person.id, person.email, conversation, is_theirs)) != known:
            await self._store.write(contacts.save, contact)
        return person

    def _person(self, account: TeamsChannelAccount) -> Person:
        role, name = (account.user_role or "").lower(), account.user_principal_name or ""
        if role == "anonymous":
            return Person(account.id)
        is_inside = (account.tenant_id or "").lower() == self._api.me.tenant
        is_guest = role != "user" or "#ext#" in name.lower()
        email = (account.email or (name if not is_guest else "")).lower() or None
        is_member = is_inside and not is_guest
        person = Person(account.id, email, is_member, True, name=account.name or "")
        return replace(person, sign_in_name=name.lower()) if is_member else person
