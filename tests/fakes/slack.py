"""A Slack workspace: what people do in it, sent as events over either transport."""

import asyncio
import hashlib
import hmac
import json
import time
from urllib.parse import urlencode

import httpx

from bot.platforms.slack.manifest import manifest
from tests.fakes.loopback import until
from tests.fakes.slack_api import APP_TOKEN, BOT, BOT_TOKEN, SECRET, TEAM, FakeSlackApi

_HTTP = httpx.Client(limits=httpx.Limits(max_keepalive_connections=0))


def shown(message):
    """All the text that a person sees in a message."""
    parts = (
        [message.get("streamed", "")]
        if message.get("blocks")
        else [message.get("streamed") or message["text"]]
    )
    for block in message.get("blocks") or ():
        parts += [block["text"]] if block["type"] == "markdown" else []
        parts += [block["text"]["text"]] if block["type"] == "section" else []
        parts += [each["text"] for each in block.get("elements", ()) if each["type"] == "mrkdwn"]
    return "\n".join(filter(None, parts))


def buttons(message):
    """By label."""
    rows = (block for block in message.get("blocks") or () if block["type"] == "actions")
    return {each["text"]["text"]: each for row in rows for each in row["elements"]}


def boxes(message):
    """What each box holds at first, by its action id."""
    inputs = (block["element"] for block in message["blocks"] if block["type"] == "input")
    return {each["action_id"]: each.get("initial_value") for each in inputs}


class FakeSlack(FakeSlackApi):
    def environment(self, transport="socket"):
        second = (
            {"SLACK_APP_TOKEN": APP_TOKEN}
            if transport == "socket"
            else {"SLACK_SIGNING_SECRET": SECRET}
        )
        return {"SLACK_BOT_TOKEN": BOT_TOKEN, "SLACK_API_URL": f"{self.url}/api", **second}

    def user(self, name, **facts):
        user_id = f"U{name.upper()}"
        profile = {"email": f"{name}@example.com"}
        self.users[user_id] = {"id": user_id, "team_id": TEAM, "profile": profile, **facts}
        return user_id

    def channel(self, *members, **facts):
        channel = f"C{next(self._numbers)}"
        self.channels[channel] = {"id": channel, "members": [BOT, *members], **facts}
        self.channels[channel] = {
            "name": "help",
            "is_private": False,
            "context_team_id": TEAM,
        } | self.channels[channel]
        return channel

    def join(self, channel, user, url=None):
        self.channels[channel]["members"].append(user)
        event = {"type": "member_joined_channel", "user": user, "channel": channel, "team": TEAM}
        self.deliver({**event, "ts": self._ts()}, url=url)

    def change(self, user, url=None, **facts):
        self.users[user] |= facts
        self.deliver({"type": "user_change", "user": self.users[user], "ts": self._ts()}, url=url)

    def thread(self, channel, asker, question, *replies):
        """Each reply is a user and a text. The bot hears of none of it."""
        ts = self.write(channel, asker, question)["ts"]
        return ts, *(self.write(channel, user, text, ts)["ts"] for user, text in replies)

    def events_for(self, channel, message):
        kind = self._kind(channel)
        event = {**message, "channel": channel}
        heard = []
        if f"{kind}:history" in self.scopes:
            heard.append({**event, "channel_type": kind.removesuffix("s")})
        if kind != "im" and f"<@{BOT}>" in message["text"]:
            heard.append({**event, "type": "app_mention"})
        return heard

    def say(self, channel, user, text, thread=None, **more):
        message = self.write(channel, user, text, thread, **more)
        for event in self.events_for(channel, message):
            self.deliver(event)
        return message["ts"]

    def edit(self, channel, ts, text):
        """Return the event, which is not yet delivered."""
        message = self._message(channel, ts)
        event = {
            "type": "message",
            "subtype": "message_changed",
            "channel": channel,
            "hidden": True,
        }
        event |= {"ts": self._ts(), "previous_message": dict(message), "message": message}
        message.update(text=text, edited={"user": message["user"], "ts": event["ts"]})
        return event

    def delete(self, channel, ts):
        """A message that has replies stays, as a tombstone."""
        message = self._message(channel, ts)
        event = {"type": "message", "channel": channel, "ts": self._ts(), "hidden": True}
        event["previous_message"] = dict(message)
        if any(each.get("thread_ts") == ts for each in self.messages[channel]):
            message.update(subtype="tombstone", user="USLACKBOT", text="This message was deleted.")
            self.deliver({**event, "subtype": "message_changed", "message": message})
        else:
            self.messages[channel].remove(message)
            self.deliver({**event, "subtype": "message_deleted", "deleted_ts": ts})

    def deliver(self, event, retry=0, url=None):
        """Return the seconds until it was acknowledged."""
        channel = self.channels.get(event.get("channel"), {})
        body = {
            "type": "event_callback",
            "team_id": TEAM,
            "event_id": f"Ev{event.get('ts')}{event['type']}",
            "is_ext_shared_channel": bool(channel.get("is_ext_shared")),
            "event": event,
        }
        return self._send("events_api", body, json.dumps(body), "application/json", retry, url)

    def command(self, user, text, channel="CANY"):
        return shown(self.command_reply(user, text, channel))

    def command_reply(self, user, text, channel="CANY"):
        """Return the one private response."""
        key = str(next(self._numbers))
        body = {
            "command": "/footnote",
            "text": text,
            "user_id": user,
            "team_id": TEAM,
            "channel_id": channel,
            "trigger_id": f"trigger.{key}",
            "response_url": f"{self.url}/response/{key}",
        }
        self._send("slash_commands", body, urlencode(body), "application/x-www-form-urlencoded", 0)
        [response] = until(lambda: self.responses[key])
        assert response["response_type"] == "ephemeral"
        return response

    def shortcut(self, user, channel, ts):
        """Use the message shortcut. Return the private response."""
        key = str(next(self._numbers))
        body = {
            "type": "message_action",
            "callback_id": manifest()["features"]["shortcuts"][0]["callback_id"],
            "user": {"id": user},
            "team": {"id": TEAM},
            "channel": {"id": channel},
            "trigger_id": f"trigger.{key}",
            "response_url": f"{self.url}/response/{key}",
            "message_ts": ts,
            "message": self._message(channel, ts),
        }
        form = urlencode({"payload": json.dumps(body)})
        self._send("interactive", body, form, "application/x-www-form-urlencoded", 0)
        return until(lambda: self.responses[key])[0]

    def press(self, user, channel, button, typed=None, *, answered=True, **boxes):
        """Return the private response. `boxes` are further ones, by their action ids."""
        key = str(next(self._numbers))
        values = {
            f"block of {name}": {name: {"type": "plain_text_input", "value": value}}
            for name, value in {**boxes, "typed": typed}.items()
        }
        body = {
            "type": "block_actions",
            "user": {"id": user},
            "team": {"id": TEAM},
            "container": {"type": "message", "channel_id": channel},
            "trigger_id": f"trigger.{key}",
            "response_url": f"{self.url}/response/{key}",
            "state": {"values": values},
            "actions": [button],
        }
        form = urlencode({"payload": json.dumps(body)})
        self._send("interactive", body, form, "application/x-www-form-urlencoded", 0)
        return until(lambda: self.responses[key])[0] if answered else None

    def home(self, user):
        self.homes.pop(user, None)
        self.deliver({"type": "app_home_opened", "user": user, "tab": "home", "ts": self._ts()})
        return shown(until(lambda: self.homes.get(user)))

    def ask(self, channel, user, question, **more):
        """Mention the bot, or write to it. Return its reply, which later edits change in place."""
        if self.channels[channel].get("is_im"):
            before = len(self.replies(channel))
            self.say(channel, user, question)
            return until(lambda: self.replies(channel)[before:])[0]
        thread = self.say(channel, user, f"<@{BOT}> {question}", **more)
        return until(lambda: self.replies(channel, thread))[0]

    def replies(self, channel, thread=None):
        mine = (each for each in self.messages[channel] if each.get("user") == BOT)
        return [
            each for each in mine if each.get("thread_ts") == thread and not each.get("streaming")
        ]

    def reply(self, channel, thread=None, number=1):
        """Wait for the bot's nth finished reply there, and return what it shows."""
        return shown(until(lambda: self.replies(channel, thread)[number - 1 :])[0])

    def called(self, method, channel=None):
        return [
            arguments
            for name, arguments in self.calls
            if name == method
            and channel in (None, arguments.get("channel"), arguments.get("channel_id"))
        ]

    def reconnect(self):
        """Ask the bot to move to a new socket, as Slack does every few hours."""
        old = self._socket()
        self.run(old.send_json({"type": "disconnect", "reason": "refresh_requested"}))
        until(lambda: any(each is not old for each in self._sockets))

    def _socket(self):
        return until(lambda: [each for each in self._sockets if not each.closed])[-1]

    def _send(self, kind, payload, body, content_type, retry, url=None):
        if self.events_url:
            stamp = str(int(time.time()))
            digest = hmac.new(SECRET.encode(), f"v0:{stamp}:{body}".encode(), hashlib.sha256)
            headers = {
                "Content-Type": content_type,
                "X-Slack-Request-Timestamp": stamp,
                "X-Slack-Signature": f"v0={digest.hexdigest()}",
                **({"X-Slack-Retry-Num": str(retry)} if retry else {}),
            }
            response = _HTTP.post(url or self.events_url, content=body, headers=headers, timeout=20)
            return response.raise_for_status().elapsed.total_seconds()

        async def over(socket):
            key, started = str(next(self._numbers)), time.monotonic()
            self._acks[key] = asyncio.Event()
            await socket.send_json(
                {"envelope_id": key, "type": kind, "payload": payload, "retry_attempt": retry}
            )
            await asyncio.wait_for(self._acks[key].wait(), 20)
            del self._acks[key]
            return time.monotonic() - started

        return self.run(over(self._socket()))
