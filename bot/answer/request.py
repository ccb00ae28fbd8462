"""A question as programs send it."""

import json
import re
from typing import Literal, Self

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from bot.answer.types import Question
from bot.people import People
from knowledge.access import Reader
from knowledge.errors import QuestionError
from knowledge.models.chat import Message
from knowledge.search.situation import Situation
from knowledge.text.markup import storable

MAX_RESULTS = 50
_ADDRESS = re.compile(r"[^\0\ud800-\udfff]{1,200}@[^\0\ud800-\udfff]{1,200}")


class Turn(BaseModel):
    """One earlier message of the conversation."""

    role: Literal["user", "assistant"]
    text: str


class Request(BaseModel):
    """A question in JSON, with its history and the person whose rights it uses."""

    question: str = Field(
        description="Up to 8,000 characters.", validation_alias=AliasChoices("question", "query")
    )
    history: list[Turn] | None = Field(None, description="Earlier turns, oldest first.")
    email: str | None = Field(None, alias="as", description="The address of whose rights to use.")
    deep: bool = Field(False, description="Take several steps, for a hard question.")

    @classmethod
    def of(cls, given: object) -> Self:
        """Check parsed JSON. Raise QuestionError, which names the field, if it is malformed."""
        try:
            request = cls.model_validate(given)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))
            problem = f"{where}: {first['msg']}" if where else 'Write {"question": "…"}'
            raise QuestionError(f"{problem}.") from None
        if request.email is not None and not _ADDRESS.fullmatch(request.email.strip()):
            raise QuestionError(f'"{storable(request.email[:80])}" is not an e-mail address.')
        Question(request.question)  # An empty or overlong one is refused before any model loads.
        return request

    @classmethod
    def from_json(cls, data: bytes, defaults: dict[str, object] | None = None) -> Self:
        try:
            given = json.loads(data)
        except (ValueError, RecursionError) as error:
            raise QuestionError(f"It is not valid JSON ({error}).") from None
        return cls.of((defaults or {}) | given if isinstance(given, dict) else given)

    async def as_a_question(self, people: People) -> Question:
        """With the rights and the attributes of the person in `as`."""
        return self.for_reader(await people.reader(self.email), await people.situation(self.email))

    def for_reader(self, reader: Reader, situation: Situation | None = None) -> Question:
        history = tuple(Message(turn.role, turn.text) for turn in self.history or ())
        deep, situation = self.deep or None, situation or Situation()
        return Question(self.question, history, (reader,), deep=deep, situation=situation)
