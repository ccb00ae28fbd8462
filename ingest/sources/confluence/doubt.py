"""Whatever the wiki refuses to say of a permission, or says in a way not understood, denies."""

import re
from collections.abc import Awaitable
from typing import TypeVar

from knowledge.errors import HttpError

T = TypeVar("T")


class DoubtError(Exception):
    """A permission could not be read or understood. `status` shows this message as the reason."""


async def or_doubt(call: Awaitable[T], doubt: str) -> T:
    try:
        return await call
    except HttpError as error:
        if error.status == 401:
            raise
        # Without their ids, pages that are hidden for one reason are counted together.
        said = re.sub(r"\d{3,}", "…", error.explanation).removesuffix(".")
        raise DoubtError(f"{doubt} (HTTP {error.status}{said and f'.{said}'})") from None
    except (AttributeError, LookupError, TypeError):
        raise DoubtError(f"{doubt} (the reply was not understood)") from None
