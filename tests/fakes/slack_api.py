"""Slack's Web API, with its limits and scopes."""

import base64
import itertools
import json
import math
import re
import time
from collections import defaultdict, deque

from aiohttp import web

from bot.platforms.slack.manifest import manifest
from tests.fakes.loopback import Loopback

BOT, TEAM = "UBOT", "T1"
BOT_TOKEN, APP_TOKEN, SECRET = "xoxb-test", "xapp-test", "signing-secret"
CLIENT_ID, CLIENT_SECRET = "1.2", "client-secret"
_SCOPES = {
    "users.info": "users:read",
    "users.list": "users:read",
    "users.profile.get": "users.profile:read",
    "team.profile.get": "users.profile:read",
    "conversations.info": "{kind}:read",
    "conversations.members": "{kind}:read",
    "conversations.replies": "{kind}:history",
    "conversations.history": "{kind}:history",
    "conversations.open": "im:write",
    "reactions.add": "reactions:write",
    "reactions.remove": "reactions:write",
    "usergroups.list": "usergroups:read",
    "files.info": "files:read",
    "assistant.threads.setSuggestedPrompts": "assistant:write",
}
_TIERS = {
    20: "users.list usergroups.list chat.startStream chat.stopStream reactions.remove",
    50: "conversations.info conversations.replies conversations.history conversations.open "
    "chat.update chat.delete reactions.add users.lookupByEmail team.profile.get",
    100: "users.info users.profile.get conversations.members chat.appendStream views.publish "
    "assistant.threads.setSuggestedPrompts",
    # Slack says "several hundred" for a workspace, and one a second for a channel, with bursts.
    300: "chat.postMessage",
    60: "chat.postMessage/channel",
}
_CALLS_A_MINUTE = {name: calls for calls, names in _TIERS.items() for name in names.split()}


class SlackError(Exception):
    pass


def require(condition, error):
    if not condition:
        raise SlackError(error)


class FakeSlackApi(Loopback):
    def __init__(self):
        super().__init__()
        self.scopes = set(manifest()["oauth_config"]["scopes"]["bot"])
        self.enterprise_id = None
        self.workspaces = None
        """Their ids, if the app is installed for a whole Grid organisation."""
        self.tokens = {BOT_TOKEN: None}
        """Each of the bot's, with the error that it now gets."""
        self.refresh_token = None
        """The one that is still good, if the app has token rotation on."""
        self.token_seconds = 43200
        self.users = {BOT: {"id": BOT, "team_id": TEAM, "is_bot": True, "profile": {}}}
        self.channels = {}
        self.usergroups = {}
        self.profile_fields = []
        self.filled_fields = {}
        """By user, the values of the workspace's own fields. `users.info` does not give them."""
        self.messages = defaultdict(list)
        self.responses = defaultdict(list)
        self.homes = {}
        self.files = {}
        """By path under /files-pri/, each uploaded file's type and content."""
        self.uploads = {}
        self.file_origin = None
        """Where a file's address leads on to, as on Enterprise Grid."""
        self.calls = []
        self.page_size = 1000
        self.limits = dict(_CALLS_A_MINUTE)
        """By method. Clear it to measure the bot alone."""
        self.minute = 60
        """In seconds. A test that sits a limit out shortens it."""
        self.recent = defaultdict(deque)
        self.throttled = []
        self.events_url = None
        """Set for HTTP mode. Otherwise events go over the socket."""
        self._numbers = itertools.count(1)
        self._sockets = []
        self._tickets = set()
        self._acks = {}

    def direct(self, user):
        self.channels.setdefault(
            f"D{user}", {"id": f"D{user}", "members": [BOT, user], "is_im": True}
        )
        return f"D{user}"

    def write(self, channel, user, text, thread=None, **more):
        """Put a message in a channel, and tell the bot nothing."""
        message = {"type": "message", "user": user, "text": text, "ts": self._ts(), **more}
        if thread:
            message["thread_ts"] = thread
        self.messages[channel].append(message)
        return message

    def upload(self, name, mimetype, content):
        """Return the file as a message describes it."""
        key = f"F{next(self._numbers)}"
        self.files[path := f"{TEAM}-{key}/download/{name}"] = mimetype, content
        url = f"{self.url}/files-pri/{path}"
        facts = {"id": key, "name": name, "mimetype": mimetype, "size": len(content)}
        self.uploads[key] = {**facts, "url_private": url, "url_private_download": url}
        return self.uploads[key]

    def _download(self, request, path):
        """Without the token or the scope, Slack gives its page for signing in, and no error."""
        self.calls.append(("download", {"path": path}))
        has_token = request.headers.get("Authorization") == f"Bearer {BOT_TOKEN}"
        if not has_token or "files:read" not in self.scopes:
            return web.Response(text="<html>Sign in to your workspace", content_type="text/html")
        if self.file_origin and "origin" not in request.query:
            raise web.HTTPFound(f"{self.file_origin}{request.path}?origin=1")
        return web.Response(content_type=self.files[path][0], body=self.files[path][1])

    async def handle(self, request):
        area, _, method = request.path[1:].partition("/")
        if area == "files-pri":
            return self._download(request, method)
        if area == "socket":
            return await self._hold_socket(request)
        arguments = dict(request.query)
        arguments |= await (
            request.json() if request.content_type == "application/json" else request.post()
        )
        if area == "response":
            if (fault := await self.fault(area)) is not None:
                return fault
            if any(block["type"] == "markdown" for block in arguments.get("blocks") or ()):
                return web.Response(status=500)
            self._check_blocks(arguments)
            self.responses[method].append(arguments)
            return web.Response(text="ok")
        self.calls.append((method, arguments))
        fault = await self.fault(method) or self._throttle(method, arguments.get("channel"))
        if isinstance(fault, web.Response):
            return fault
        try:
            require(fault in (None, "unconfirmed"), fault)
            self._check_token(method, request.headers.get("Authorization", ""))
            channel = arguments.get("channel") or arguments.get("channel_id")
            require(channel is None or channel in self.channels, "channel_not_found")
            scope = _SCOPES.get(method, "chat:write").format(kind=channel and self._kind(channel))
            is_outside = channel and BOT not in self.channels[channel]["members"]
            require(not is_outside or self._kind(channel) == "channels", "channel_not_found")
            require(not is_outside or not scope.endswith(":history"), "not_in_channel")
            require(scope in self.scopes, "missing_scope")
            result = {
                "ok": True,
                **(getattr(self, "_" + method.replace(".", "_").lower())(arguments) or {}),
            }
        except SlackError as error:
            result = {"ok": False, "error": str(error)}
            if str(error) == "missing_scope" and not fault:
                result["needed"] = scope
        if fault == "unconfirmed":
            request.transport.abort()
        return web.json_response(result, headers={"x-oauth-scopes": ",".join(self.scopes)})

    def _check_token(self, method, header):
        if method == "oauth.v2.access":
            client = "Basic " + base64.b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
            return require(header == client, "bad_client_secret")
        known = {APP_TOKEN: None} if method == "apps.connections.open" else self.tokens
        refusal = known.get(header.removeprefix("Bearer "), "invalid_auth")
        return require(not refusal, refusal)

    def _oauth_v2_access(self, given):
        """A refresh token serves once, and only the two latest tokens stay alive."""
        require(given["grant_type"] == "refresh_token", "invalid_grant_type")
        require(given["refresh_token"] == self.refresh_token, "invalid_refresh_token")
        self.tokens |= dict.fromkeys([*self.tokens][:-1], "token_revoked")
        self.tokens[token := f"xoxe.xoxb-{next(self._numbers)}-rotated"] = None
        self.refresh_token = f"xoxe-{next(self._numbers)}-refresh"
        issued = {"access_token": token, "refresh_token": self.refresh_token}
        return {**issued, "token_type": "bot", "expires_in": self.token_seconds}

    def _team_in(self, given):
        """A workspace's token ignores `team_id`, and an organisation's needs it."""
        require(self.workspaces is None or "team_id" in given, "missing_argument")
        return TEAM if self.workspaces is None else given["team_id"]

    def _auth_teams_list(self, given):
        return self._page("teams", [{"id": each} for each in self.workspaces], given)

    def _users_conversations(self, given):
        joined = [e for e in self.channels.values() if BOT in e["members"] and not e.get("is_im")]
        return self._page("channels", joined, given)

    def _files_info(self, given):
        require(given["file"] in self.uploads, "file_not_found")
        return {"file": self.uploads[given["file"]]}

    def _throttle(self, method, channel):
        now = time.monotonic()
        counts = {method: method, f"{method}/channel": f"{method}/{channel}"}
        limited = {key: self.limits[name] for name, key in counts.items() if name in self.limits}
        for key, limit in limited.items():
            recent = self.recent[key]
            while recent and recent[0] < now - self.minute:
                recent.popleft()
            if len(recent) >= limit:
                self.throttled.append(method)
                wait = {"Retry-After": str(math.ceil(recent[0] + self.minute - now))}
                refusal = {"ok": False, "error": "ratelimited"}
                return web.json_response(refusal, status=429, headers=wait)
        for key in limited:
            self.recent[key].append(now)
        return None

    async def _hold_socket(self, request):
        """A ticket serves one dial, even one that fails."""
        is_valid = request.query.get("ticket") in self._tickets
        self._tickets.discard(request.query.get("ticket"))
        if await self.fault("socket") is not None or not is_valid:
            return web.Response(status=408)
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"type": "hello"})
        self._sockets.append(socket)
        try:
            async for frame in socket:
                self._acks[json.loads(frame.data)["envelope_id"]].set()
        finally:
            self._sockets.remove(socket)
        return socket

    def _auth_test(self, _):
        return {
            "user_id": BOT,
            "bot_id": "B1",
            "team": "Example",
            "url": "https://example.slack.com/",
            "team_id": TEAM if self.workspaces is None else self.enterprise_id,
            "is_enterprise_install": self.workspaces is not None,
            "enterprise_id": self.enterprise_id,
        }

    def _apps_connections_open(self, _):
        self._tickets.add(ticket := f"t{time.monotonic_ns()}")
        return {"url": f"ws{self.url.removeprefix('http')}/socket?ticket={ticket}"}

    def _team_profile_get(self, given):
        wanted = {"visible": [False], "hidden": [True]}.get(given.get("visibility"), [False, True])
        fields = [each for each in self.profile_fields if each.get("is_hidden", False) in wanted]
        return {"profile": {"fields": fields}}

    def _users_profile_get(self, given):
        require(given.get("user") in self.users, "user_not_found")
        filled = self.filled_fields.get(given["user"], {})
        fields = {key: {"value": value, "alt": ""} for key, value in filled.items()}
        return {"profile": {**self.users[given["user"]]["profile"], "fields": fields or None}}

    def _users_info(self, given):
        require(given["user"] in self.users, "user_not_found")
        return {"user": self.users[given["user"]]}

    def _users_lookupbyemail(self, given):
        found = [
            each
            for each in self.users.values()
            if each["profile"].get("email", "").lower() == given["email"]
        ]
        require(found, "users_not_found")
        return {"user": found[0]}

    def _usergroups_list(self, given):
        self._team_in(given)
        return {
            "usergroups": [
                {"id": key, "handle": key[1:].lower(), "users": users}
                for key, users in self.usergroups.items()
            ]
        }

    def _users_list(self, given):
        team = self._team_in(given)
        return self._page(
            "members", [e for e in self.users.values() if e["team_id"] == team], given
        )

    def _conversations_info(self, given):
        return {
            "channel": {
                key: value
                for key, value in self.channels[given["channel"]].items()
                if key != "members"
            }
        }

    def _conversations_members(self, given):
        return self._page("members", self.channels[given["channel"]]["members"], given)

    def _conversations_open(self, given):
        return {"channel": {"id": self.direct(given["users"])}}

    def _conversations_replies(self, given):
        thread = [
            each
            for each in self.messages[given["channel"]]
            if given["ts"] in (each["ts"], each.get("thread_ts"))
        ]
        require(thread, "thread_not_found")
        return self._page("messages", self._with_reply_counts(thread), given)

    def _conversations_history(self, given):
        """It holds no replies, except those that were also sent to the channel."""
        top = [
            each
            for each in self._with_reply_counts(self.messages[given["channel"]])
            if each.get("thread_ts", each["ts"]) == each["ts"]
            or each.get("subtype") == "thread_broadcast"
            if float(each["ts"]) > float(given.get("oldest") or 0)
        ]
        page = self._page("messages", top[::-1], given)
        return page | {"has_more": bool(page["response_metadata"]["next_cursor"])}

    def _with_reply_counts(self, messages):
        replies = defaultdict(list)
        for each in messages:
            replies[each.get("thread_ts")].append(each)

        def counted(parent, own):
            users = list(dict.fromkeys(each["user"] for each in own))
            return parent | {
                "thread_ts": parent["ts"],
                "reply_count": len(own),
                "latest_reply": own[-1]["ts"],
                "reply_users": users[:5],
                "reply_users_count": len(users),
            }

        return [counted(m, replies[m["ts"]]) if m["ts"] in replies else m for m in messages]

    def _assistant_threads_setstatus(self, given):
        require(given.get("thread_ts"), "invalid_thread_ts")

    def _assistant_threads_setsuggestedprompts(self, given):
        prompts = given["prompts"]
        require(0 < len(prompts) <= 4, "invalid_arguments")
        require(all(each.keys() == {"title", "message"} for each in prompts), "invalid_arguments")

    def _reactions_add(self, given):
        self._message(given["channel"], given["timestamp"]).setdefault("reactions", []).append(
            given["name"]
        )

    def _reactions_remove(self, given):
        self._message(given["channel"], given["timestamp"])["reactions"].remove(given["name"])

    def _chat_getpermalink(self, given):
        return {
            "permalink": f"https://example.slack.com/archives/{given['channel']}/p{given['message_ts']}"
        }

    def _chat_postmessage(self, given):
        require(given.get("text") or given.get("blocks"), "no_text")
        require(not self.channels[given["channel"]].get("is_archived"), "is_archived")
        self._check_blocks(given)
        kept = {"at": time.monotonic()} | {
            key: given[key] for key in ("blocks", "metadata") if key in given
        }
        message = self.write(
            given["channel"], BOT, given["text"], given.get("thread_ts"), bot_id="B1", **kept
        )
        return {"channel": given["channel"], "ts": message["ts"]}

    def _chat_update(self, given):
        message = self._message(given["channel"], given["ts"])
        require(not message.get("streaming"), "streaming_state_conflict")
        require(len(given["text"]) <= 4000, "msg_too_long")
        self._check_blocks(given)
        message.update(text=given["text"], blocks=given.get("blocks"), streamed="")

    def _chat_delete(self, given):
        self.messages[given["channel"]].remove(self._message(given["channel"], given["ts"]))

    def _chat_startstream(self, given):
        require(given.get("thread_ts"), "invalid_thread_ts")
        if self._kind(given["channel"]) != "im":
            require(given.get("recipient_user_id"), "missing_recipient_user_id")
            require(given.get("recipient_team_id"), "missing_recipient_team_id")
        message = self.write(
            given["channel"],
            BOT,
            "",
            given.get("thread_ts"),
            bot_id="B1",
            streaming=True,
            streamed="",
        )
        self._chat_appendstream({**given, "ts": message["ts"]})
        return {"channel": given["channel"], "ts": message["ts"]}

    def _chat_appendstream(self, given):
        message = self._message(given["channel"], given["ts"])
        require(message.get("streaming"), "message_not_in_streaming_state")
        require(len(given.get("markdown_text", "")) <= 12_000, "msg_too_long")
        message["streamed"] += given.get("markdown_text", "")

    def _chat_stopstream(self, given):
        self._check_blocks(given)
        self._chat_appendstream(given)
        self._message(given["channel"], given["ts"]).update(
            blocks=given.get("blocks"), streaming=False, at=time.monotonic()
        )

    def _views_publish(self, given):
        view = given["view"]
        require(all(block["type"] != "markdown" for block in view["blocks"]), "invalid_arguments")
        self._check_blocks(view)
        self.homes[given["user_id"]] = view

    def _check_blocks(self, given):
        blocks = given.get("blocks") or []
        markdown = [block["text"] for block in blocks if block["type"] == "markdown"]
        # Each heading, and each run of text between two, becomes a block of its own.
        more = 2 * sum(len(re.findall(r"^#+ ", each, re.M)) for each in markdown)
        require(len(blocks) + more <= 50 and all(markdown), "invalid_blocks")
        require(sum(map(len, markdown)) <= 12_000, "msg_blocks_too_long")
        require(len(json.dumps(blocks, ensure_ascii=False)) <= 13_200, "msg_blocks_too_long")
        for block in blocks:
            if block["type"] == "section":
                require(0 < len(block["text"]["text"]) <= 3000, "invalid_blocks")
            if block["type"] == "input":
                require(
                    0 < len(block["element"].get("initial_value", "-")) <= 3000, "invalid_blocks"
                )
            if block["type"] == "actions":
                ids = {each["action_id"] for each in block["elements"]}
                require(0 < len(ids) == len(block["elements"]) <= 25, "invalid_blocks")
                require(
                    all(len(each["text"]["text"]) <= 75 for each in block["elements"]),
                    "invalid_blocks",
                )
            if block["type"] == "context":
                require(0 < len(block["elements"]) <= 10, "invalid_blocks")
                require(
                    all(0 < len(each["text"]) <= 3000 for each in block["elements"]),
                    "invalid_blocks",
                )

    def _page(self, key, items, given):
        start = int(given.get("cursor") or 0)
        end = start + min(int(given.get("limit") or 100), self.page_size)
        return {
            key: items[start:end],
            "response_metadata": {"next_cursor": str(end) if end < len(items) else ""},
        }

    def _message(self, channel, ts):
        found = [each for each in self.messages[channel] if each["ts"] == ts]
        require(found, "message_not_found")
        return found[0]

    def _kind(self, channel):
        facts = self.channels[channel]
        return "im" if facts.get("is_im") else "groups" if facts.get("is_private") else "channels"

    def _ts(self):
        return f"{int(time.time())}.{next(self._numbers):06}"
