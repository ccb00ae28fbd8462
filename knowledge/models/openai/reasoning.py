"""Keep a model's reasoning out of its reply, where a server does not tell them apart."""

from collections.abc import Iterator
from dataclasses import dataclass

from knowledge.models.chat import Retraction, Text

_OPENS, _CLOSES = "<think>", "</think>"


@dataclass
class ReasoningFilter:
    """Keeps a model's reasoning out of one reply.

    If the model's template opens <think> for it, only the closing tag arrives.
    """

    starts_unmarked: bool | None
    """Whether this model's replies have started so. Until that is known, the text is held back."""
    _held: str = ""
    _is_over: bool = False
    _has_shown: bool = False

    def add(self, text: str) -> Iterator[Text | Retraction]:
        """Take the next piece of the stream, and yield what may be shown."""
        self._held += text
        if not self._is_over and _CLOSES in self._held:
            reasoning, _, self._held = self._held.partition(_CLOSES)
            self.starts_unmarked = self._has_shown or not reasoning.lstrip().startswith(_OPENS)
            if self._has_shown:
                yield Retraction()
            self._is_over, self._has_shown = True, False
        if self._is_over:
            yield from self._show(len(self._held))
        elif self.starts_unmarked is False and (self._has_shown or not self._may_be_marked):
            halves = (n for n in range(1, len(_CLOSES)) if self._held.endswith(_CLOSES[:n]))
            yield from self._show(len(self._held) - next(halves, 0))

    def finish(self) -> Iterator[Text]:
        """Give what was held back. Call it only for a reply that is complete."""
        if self.starts_unmarked is None and self._held.strip():
            self.starts_unmarked = False
        if self._is_over or self._has_shown or not self._held.lstrip().startswith(_OPENS):
            yield from self._show(len(self._held))

    @property
    def _may_be_marked(self) -> bool:
        return _OPENS.startswith(self._held.lstrip()[: len(_OPENS)])

    def _show(self, length: int) -> Iterator[Text]:
        text, self._held = self._held[:length], self._held[length:]
        if text := text if self._has_shown else text.lstrip():
            self._has_shown = True
            yield Text(text)
