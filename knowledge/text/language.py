"""Tell a text's language, with py3langid. The default models know only English."""

from functools import cache, lru_cache
from typing import Any

from knowledge.document import ENGLISH
from knowledge.text import keywords

_SAMPLE = 1000  # In characters.
# By how much, in log odds, another language must lead. No English question of the labelled sets
# reaches the first. The second keeps a paragraph English that quotes a name in another script.
_CLEAR_LEAD = 15
_CLEAR_LEAD_PER_BYTE = 0.4


@cache
def load() -> Any:
    """Load the model. The first call takes a third of a second, so make it off the event loop."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_pickled_model(MODEL_FILE)


def of(text: str, unless_clear: str = ENGLISH) -> str:
    """The ISO 639-1 code of a text's language. If the text is too short to tell, `unless_clear`."""
    # Without accents, since one "café" or "Zoë" would outweigh the rest of a sentence.
    sample = keywords.fold(text[:_SAMPLE]).encode(errors="replace")
    scores = _log_odds(sample)
    best: str = max(scores, key=scores.__getitem__)
    lead = scores[best] - scores[unless_clear]
    return best if lead > max(_CLEAR_LEAD, _CLEAR_LEAD_PER_BYTE * len(sample)) else unless_clear


@lru_cache(64)
def _log_odds(sample: bytes) -> dict[str, float]:
    """By language."""
    model = load()
    counts = model.instance2fv(sample)
    seen = counts.nonzero()  # The library's own `rank` multiplies all the zeros too.
    odds = counts[seen] @ model.nb_ptc[seen] + model.nb_pc
    return dict(zip(model.nb_classes, odds.tolist(), strict=True))
