"""Keep a model's reasoning out of its reply, where a server does not tell them apart."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from knowledge.models.chat import Retraction, Text

_NAMES = ("think", "thinking", "thought", "thoughts", "reasoning", "seed:think")
_TAGS = {
    **{f"<{name}>": f"</{name}>" for name in _NAMES},
    "[think]": "[/think]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|start_thinking|>": "<|end_thinking|>",
    "<|channel|>analysis": "<|channel|>final<|message|>",
}
"""What opens a model's reasoning, and what closes it, in lower case."""
_CLOSES = re.compile("|".join(map(re.escape, _TAGS.values())), re.I)
_HALF_CLOSED = tuple(tag[:n] for tag in _TAGS.values() for n in range(1, len(tag)))


@dataclass
class ReasoningFilter:
    """Keeps a model's reasoning out of one reply.

    If the model's template opens the reasoning for it, only the closing tag arrives.
    """

    starts_unmarked: bool | None
    """Whether this model's replies have started so. Until that is known, the text is held back."""
    _held: str = ""
    _is_over: bool = False
    _has_shown: bool = False

    def add(self, text: str) -> Iterator[Text | Retraction]:
        """Take the next piece of the stream, and yield what may be shown."""
        searched = max(len(self._held) - max(map(len, _TAGS.values())), 0)
        self._held += text
        if not self._is_over and (closing := _CLOSES.search(self._held, searched)):
            self.starts_unmarked = self._has_shown or not self._opening.startswith(tuple(_TAGS))
            if self._has_shown:
                yield Retraction()
            self._held, self._is_over, self._has_shown = self._held[closing.end() :], True, False
        if self._is_over:
            yield from self._show(len(self._held))
        elif self.starts_unmarked is False and (self._has_shown or not self._may_be_marked):
            halves = (len(each) for each in _HALF_CLOSED if self._held.lower().endswith(each))
            yield from self._show(len(self._held) - max(halves, default=0))

    def finish(self) -> Iterator[Text]:
        """Give what was held back. Call it only for a reply that is complete."""
        if self.starts_unmarked is None and self._held.strip():
            self.starts_unmarked = False
        if self._is_over or self._has_shown or not self._opening.startswith(tuple(_TAGS)):
            yield from self._show(len(self._held))

    @property
    def _opening(self) -> str:
        return self._held.lstrip()[: max(map(len, _TAGS))].lower()

    @property
    def _may_be_marked(self) -> bool:
        return any(tag.startswith(self._opening[: len(tag)]) for tag in _TAGS)

    def _show(self, length: int) -> Iterator[Text]:
        text, self._held = self._held[:length], self._held[length:]
        if text := text if self._has_shown else text.lstrip():
            self._has_shown = True
            yield Text(text)
