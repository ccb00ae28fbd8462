"""A question as programs send it."""

import json
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from bot.answer.types import Question
from knowledge.access import Reader
from knowledge.errors import QuestionError
from knowledge.models import Message


class Turn(BaseModel):
    role: Literal["user", "assistant"]
    text: str


class Request(BaseModel):
    question: str
    history: list[Turn] | None = None
    email: str | None = Field(None, alias="as")

    @classmethod
    def of(cls, given: object) -> "Request":
        try:
            request = cls.model_validate(given)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))
            problem = f"{where}: {first['msg']}" if where else 'Write {"question": "…"}'
            raise QuestionError(f"{problem}.") from None
        if request.email is not None and "@" not in request.email:
            raise QuestionError(f'"{request.email}" is not an e-mail address.')
        Question(request.question)  # An empty or overlong one is refused before any model loads.
        return request

    @classmethod
    def from_json(cls, data: bytes, default_email: str | None = None) -> "Request":
        try:
            given = json.loads(data)
        except (ValueError, RecursionError) as error:
            raise QuestionError(f"It is not valid JSON ({error}).") from None
        return cls.of({"as": default_email, **given} if isinstance(given, dict) else given)

    def for_reader(self, reader: Reader) -> Question:
        history = tuple(Message(turn.role, turn.text) for turn in self.history or ())
        return Question(self.question, history, (reader,))
