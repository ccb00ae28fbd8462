"""What kind of channel something is. Slack answers that only about 50 times a minute."""

import time
from collections import defaultdict, deque
from dataclasses import dataclass, replace

from bot.platforms.slack.api import SlackApi
from ingest.slack import SlackRefusedError

_READS_A_MINUTE = 3  # Of one public channel. Busier ones would use up the allowance of all.
_KEPT_FOR = 600


@dataclass(frozen=True)
class Facts:
    """Whether a channel is shared with another organisation, and whether it is private."""

    is_shared: bool
    is_private: bool
    is_public: bool


class Channels:
    """Asks Slack what kind each channel is, and remembers what it safely can.

    A remembered fact can never widen who reads a reply.

    Each event says whether its channel is shared. Only "private" widens, so that is never taken
    from memory.
    """

    def __init__(self, api: SlackApi) -> None:
        self._api = api
        self._known: dict[str, tuple[float, Facts]] = {}
        self._reads: defaultdict[str, deque[float]] = defaultdict(
            lambda: deque(maxlen=_READS_A_MINUTE)
        )

    def known(self, channel: str) -> Facts | None:
        return self._known[channel][1] if channel in self._known else None

    def forget(self, channel: str) -> None:
        self._known.pop(channel, None)

    async def facts(self, channel: str) -> Facts:
        now, reads = time.monotonic(), self._reads[channel]
        read_at, known = self._known.get(channel, (0.0, None))
        known = known if now - read_at < _KEPT_FOR else None
        if known and known.is_public and len(reads) == _READS_A_MINUTE and now - reads[0] < 60:
            return known
        reads.append(now)
        try:
            reply = await self._api.call(
                "conversations.info", patience=0 if known else 60, channel=channel
            )
        except SlackRefusedError as error:
            if not (known and error.retry_after):
                self._known.pop(channel, None)
                raise
            return replace(
                known, is_private=False, is_public=known.is_public and now - read_at < 60
            )
        said = reply["channel"]
        facts = Facts(
            is_shared=bool(said.get("is_ext_shared") or said.get("is_pending_ext_shared")),
            is_private=bool(said.get("is_private")),
            is_public=not (said.get("is_private") or said.get("is_mpim")),
        )
        self._known[channel] = now, facts
        return facts
