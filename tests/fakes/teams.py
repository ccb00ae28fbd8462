"""A Microsoft tenant: sign-in, keys, the Bot Connector and Graph, refusing what those refuse."""

import itertools
import json
import re
import time
from collections import defaultdict

import httpx
import jwt
from aiohttp import web
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.fakes.loopback import Loopback, until

APP, SECRET = "11111111-2222-3333-4444-555555555555", "teams-secret"
TENANT, TEAM = "a1b2c3d4-e5f6-7890-abcd-ef1234567890", "19:team@thread.tacv2"
BOT = f"28:{APP}"
_CONNECTOR, _GRAPH = "https://api.botframework.com/.default", "https://graph.microsoft.com/.default"


def refuse(status, code, message=None):
    return web.json_response({"error": {"code": code, "message": message or code}}, status=status)


def citations(activity):
    [label] = (each for each in activity["entities"] if each.get("@type") == "Message")
    assert label["additionalType"] == ["AIGeneratedContent"]
    return label.get("citation", [])


class FakeTeams(Loopback):
    def __init__(self):
        super().__init__()
        self.key = rsa.generate_private_key(65537, 2048)
        self.users = {}
        self.members = {}
        self.kinds = {}
        self.sent = defaultdict(list)
        self.written = defaultdict(list)
        """What people said, by conversation, for Graph."""
        self.streamed = []
        self.open_streams = {}
        """By conversation, the time of its one open stream's latest request."""
        self.stopped = set()
        """The messages on which someone has pressed Stop."""
        self.secret = SECRET
        self.pictures = {}
        self.directory = {}
        """By id, a user in Graph. Without any, the app lacks User.Read.All."""
        self.grants_graph = True
        self.bot_url = None
        self._ids = itertools.count(int(time.time() * 1000))

    @property
    def environment(self):
        names = {"APP_ID": APP, "APP_SECRET": SECRET, "TENANT_ID": TENANT}
        urls = {"LOGIN_URL": self.url, "KEYS_URL": f"{self.url}/keys", "GRAPH_URL": self.url}
        return {f"TEAMS_{name}": value for name, value in (names | urls).items()}

    # What a test does

    def user(self, name, **facts):
        key, email = f"29:{name}", f"{name}@example.com"
        own = {"id": key, "name": name.title(), "objectId": f"aad-{name}", "email": email}
        self.users[key] = {
            **own,
            "userPrincipalName": email,
            "tenantId": TENANT,
            "userRole": "user",
            **facts,
        }
        self.members[f"a:{key}"] = [key]
        return key

    def channel(self, *members, kind=None, key=None):
        """Ids are opaque: that of a group chat may start with "a:", as a personal chat's does."""
        key = key or f"19:{next(self._ids)}@thread.{'v2' if kind == 'chat' else 'tacv2'}"
        self.members[key], self.kinds[key] = list(members), kind
        return key

    def activity(self, conversation, user, **more):
        key = str(next(self._ids))
        kind = self._type(conversation)
        facts = {"conversationType": kind} | ({} if kind == "personal" else {"isGroup": True})
        if conversation.endswith("tacv2"):
            conversation += f";messageid={key}"
        return {
            "type": "message",
            "id": key,
            "serviceUrl": f"{self.url}/",
            "from": {"id": user, "aadObjectId": self.users[user]["objectId"]},
            "recipient": {"id": BOT, "name": "Footnote"},
            "conversation": {"id": conversation, "tenantId": TENANT, **facts},
            "channelData": {"team": {"id": TEAM}} if "tacv2" in conversation else {},
            **more,
        }

    def deliver(self, activity, key=None, **claims):
        claims = {
            "iss": "https://api.botframework.com",
            "aud": APP,
            "exp": int(time.time()) + 600,
            "serviceurl": f"{self.url}/",
            **claims,
        }
        token = jwt.encode(claims, key or self.key, "RS256", {"kid": "k"})
        headers = {"Authorization": f"Bearer {token}"}
        return httpx.post(self.bot_url, json=activity, headers=headers, timeout=14)

    def paste(self, picture):
        """The attachments of a message into which a picture was pasted."""
        self.pictures[path := f"/v3/attachments/{next(self._ids)}/views/original"] = picture
        as_html = {"contentType": "text/html", "content": '<p><img src="elsewhere"></p>'}
        return [{"contentType": "image/*", "contentUrl": self.url + path}, as_html]

    def say(self, conversation, user, text, *, mention=True, **more):
        """Return the conversation that it stands in."""
        activity = self.activity(conversation, user, text=text, **more)
        if mention and self._type(conversation) != "personal":
            activity["text"] = f"<at>Footnote</at> {text}"
            activity["entities"] = [{"type": "mention", "mentioned": activity["recipient"]}]
        self.written[activity["conversation"]["id"]].append(activity)
        self.deliver(activity).raise_for_status()
        return activity["conversation"]["id"]

    def ask(self, conversation, user, text, **more):
        before = len(self.replies(conversation))
        where = self.say(conversation, user, text, **more)
        return until(lambda: self.replies(where)[before if where == conversation else 0 :])[0]

    def replies(self, conversation):
        return [
            each for each in self.sent[conversation] if each["type"] == "message" and "text" in each
        ]

    def shortcut(self, conversation, user, key, html):
        """Use the action in a message's menu. Return the dialog that the bot answers with."""
        root = conversation.partition(";messageid=")[2]
        chosen = {
            "id": key,
            "replyToId": root or None,
            "body": {"contentType": "html", "content": html},
        }
        value = {"commandId": "saveAnswer", "commandContext": "message", "messagePayload": chosen}
        invoke = {"type": "invoke", "name": "composeExtension/fetchTask", "value": value}
        return self.deliver(self.activity(conversation, user, **invoke)).raise_for_status().json()

    def press(self, conversation, user, label, typed=None, **boxes):
        def cards():
            return [
                each
                for each in self.sent[conversation]
                if f'"{label}' in json.dumps(each.get("attachments"))
            ]

        card = until(cards)[-1]
        [action] = (
            each
            for each in card["attachments"][0]["content"]["actions"]
            if each["title"].startswith(label)
        )
        # Teams sends what every box of the card holds, edited or not.
        untouched = {box["id"]: box["value"] for box in card["attachments"][0]["content"]["body"]}
        value = {**action["data"], **untouched, **boxes, **({"typed": typed} if typed else {})}
        self.deliver(self.activity(conversation, user, value=value, replyToId=card["id"]))

    # What the bot calls

    async def handle(self, request):
        path = request.path
        if path == "/keys":
            key = jwt.algorithms.RSAAlgorithm.to_jwk(self.key.public_key(), as_dict=True)
            return web.json_response({"keys": [{**key, "kid": "k", "use": "sig"}]})
        if path == f"/{TENANT}/oauth2/v2.0/token":
            form = await request.post()
            if (form["client_id"], form["client_secret"]) != (APP, self.secret):
                return refuse(401, "invalid_client")
            return web.json_response({"access_token": form["scope"], "expires_in": 3600})
        is_graph = path.startswith("/v1.0/")
        if request.headers.get("Authorization") != f"Bearer {_GRAPH if is_graph else _CONNECTOR}":
            return refuse(401, "Unauthorized")
        if is_graph:
            return (
                self._graph(path.split("/")[2:]) if self.grants_graph else refuse(403, "Forbidden")
            )
        if path in self.pictures:
            return web.Response(body=self.pictures[path], content_type="image/png")
        if path.startswith(f"/v3/teams/{TEAM}"):
            listed = [
                {"id": key, "type": kind} for key, kind in self.kinds.items() if kind != "chat"
            ]
            return web.json_response({"id": TEAM, "aadGroupId": "group", "conversations": listed})
        if path == "/v3/conversations":
            return web.json_response({"id": f"a:{(await request.json())['members'][0]['id']}"})
        if not (match := re.fullmatch(r"/v3/conversations/([^/]+)/(\w+)/?(.*)", path)):
            return refuse(404, "NotFound")
        conversation, route, key = match.groups()
        if (members := self.members.get(conversation.partition(";")[0])) is None:
            return refuse(404, "ConversationNotFound")
        body = await request.json() if request.can_read_body else {}
        is_stream = any(each["type"] == "streaminfo" for each in body.get("entities", ()))
        fault = await self.fault("stream" if is_stream else body.get("type", route))
        if fault is not None:
            return fault
        if route == "pagedMembers":
            at = int(request.query.get("continuationToken", 0))
            more = {"continuationToken": str(at + 2)} if members[at + 2 :] else {}
            return web.json_response(
                {"members": [self.users[m] for m in members[at : at + 2]], **more}
            )
        if route == "members":
            found = [
                self.users[m] for m in members if key in (m, self.users[m]["userPrincipalName"])
            ]
            return web.json_response(found[0]) if found else refuse(404, "MemberNotFound")
        if request.method == "DELETE":
            self.sent[conversation] = [
                each for each in self.sent[conversation] if each["id"] != key
            ]
            return web.json_response({})
        return self._activity(conversation, key, body)

    def _type(self, conversation):
        if (key := conversation.partition(";")[0]) not in self.kinds:
            return "personal"
        return "groupChat" if self.kinds[key] == "chat" else "channel"

    def _activity(self, conversation, key, activity):
        entities = activity.get("entities", ())
        cited = [claim["appearance"] for each in entities for claim in each.get("citation", ())]
        if len(cited) > 20 or any(len(c["name"]) > 80 or len(c["abstract"]) > 160 for c in cited):
            return refuse(400, "BadArgument")
        if len(json.dumps(activity, ensure_ascii=False).encode("utf-16")) > 100_000:
            return refuse(413, "MessageSizeTooBig")
        if activity.get("text") and activity.get("attachments"):  # It is split, and gets no id.
            return refuse(400, "BadSyntax") if key else web.json_response({}, status=202)
        stream = next((each for each in entities if each["type"] == "streaminfo"), None)
        if key in self.stopped:
            return refuse(403, "Forbidden")
        if stream and (refusal := self._stream(conversation, stream, activity)):
            return refusal
        if key := key or (stream or {}).get("streamId"):
            old = [each for each in self.sent[conversation] if each["id"] == key]
            if not old:
                return refuse(404, "NotFound")
            old[0].clear()
            old[0].update(activity, id=key)
            return web.json_response({} if stream else {"id": key}, status=202 if stream else 200)
        self.sent[conversation].append({**activity, "id": str(next(self._ids))})
        return web.json_response({"id": self.sent[conversation][-1]["id"]}, status=201)

    def press_stop(self, conversation):
        """It sends no event."""
        self.stopped.add([e["id"] for e in self.sent[conversation] if "text" in e][-1])
        del self.open_streams[conversation]

    def _stream(self, conversation, stream, activity):
        def not_allowed(why):
            return refuse(403, "ContentStreamNotAllowed", f"Content stream {why}")

        self.streamed.append(stream)
        asked = (each["id"] for each in self.written[conversation])
        if self._type(conversation) != "personal" or activity.get("replyToId") not in asked:
            return not_allowed("is not allowed")
        if stream.get("streamId") in self.stopped:
            return not_allowed("was canceled by user.")
        if bool(stream.get("streamId")) != (conversation in self.open_streams):
            return not_allowed("is not allowed on an already completed streamed message")
        if time.monotonic() < self.open_streams.get(conversation, 0) + 1:
            return refuse(429, "TooManyRequests")
        own = (each for each in self.sent[conversation] if each["id"] == stream.get("streamId"))
        shown = next(own, {}).get("text", "")
        if not activity["text"].startswith(shown):
            return not_allowed("should contain the previously streamed content")
        self.open_streams[conversation] = time.monotonic()
        if stream["streamType"] == "final":
            del self.open_streams[conversation]
        return None

    def _graph(self, path):
        if path[0] == "users":
            user = self.directory.get(path[1].partition("?")[0])
            return web.json_response(user) if user else refuse(403, "Authorization_RequestDenied")
        if path == ["teams", "group"]:
            return web.json_response({"visibility": "public"})
        conversation = path[1] if path[0] == "chats" else f"{path[3]};messageid={path[5]}"
        people = [
            {
                "id": each["id"],
                "from": {"user": {"id": each["from"]["aadObjectId"]}},
                "body": {"contentType": "html", "content": f"<p>{each['text']}</p>"},
            }
            for each in self.written[conversation]
        ]
        bot = [
            {"id": each["id"], "from": {"application": {"id": APP}}}
            for each in self.replies(conversation)
        ]
        said = sorted(people + bot, key=lambda each: each["id"])
        if path[0] == "teams" and path[-1] != "replies":
            return web.json_response(said[0]) if said else refuse(404, "NotFound")
        return web.json_response({"value": said[path[0] == "teams" :][::-1]})
