"""Every failure that Footnote explains to a person.

FootnoteError
├── UsageError          the caller must change something: exit status 2
│   ├── SettingsError
│   └── QuestionError
│       └── TooFastError
├── ModelError          an embedder, reranker or chat model failed
│   ├── KeyRefusedError
│   └── UnusableError
├── StoreError          the catalog or the index failed
│   ├── IndexMissingError
│   ├── IndexDamagedError
│   ├── NothingIndexedError
│   ├── LeaseLostError
│   └── SettingsChangedError
├── SourceError         a whole source cannot be read
│   ├── HttpError
│   └── CursorExpiredError
├── DocumentError       one document cannot be read
│   ├── FormatError
│   └── GoneError
├── SignInError         someone is not let in to the web pages
├── StoppedError        an admin has silenced the bot
└── ChatError           the chat platform refused a call
    ├── StreamStoppedError
    └── UnconfirmedError
"""


class FootnoteError(Exception):
    """The base of all our errors. A message says what happened, and what to do next."""


class UsageError(FootnoteError):
    """A command or a call was wrong as given."""


class SettingsError(UsageError):
    """The settings file or the environment is wrong."""


class QuestionError(UsageError):
    """A question is empty, too long or malformed."""


class TooFastError(QuestionError):
    """One person has asked more questions in a minute than the limit allows."""

    def __init__(self, limit: int) -> None:
        super().__init__(
            f"I take {limit} questions a minute from one person. Please wait a little."
        )


class ModelError(FootnoteError):
    """A model could not be loaded or reached, or its reply made no sense."""


class KeyRefusedError(ModelError):
    """The provider no longer takes the key, or never did."""


class UnusableError(ModelError):
    """The provider works, but what its model wrote is of no use."""


class StoreError(FootnoteError):
    """The catalog or the index could not be used."""


class IndexMissingError(StoreError):
    """The catalog names a collection that the index does not have."""

    def __init__(self) -> None:
        super().__init__(
            "The search index is missing. A running bot rebuilds it by itself, so try again in a "
            "minute. Otherwise, run `footnote reindex`."
        )


class IndexDamagedError(StoreError):
    """The embedded index does not open."""


class NothingIndexedError(StoreError):
    """There is nothing to search yet."""

    def __init__(self, *, is_syncing: bool = False) -> None:
        super().__init__(
            "I'm still reading the wiki for the first time. Please ask again in a few minutes."
            if is_syncing
            else "No pages are indexed yet. An admin can run `footnote sync`."
        )


class LeaseLostError(StoreError):
    """Another process took over this work, so nothing more may be written."""


class SettingsChangedError(StoreError):
    """A source has new settings, so work that began under the old ones may write no more."""

    def __init__(self) -> None:
        super().__init__("The source's settings changed meanwhile, so this stopped. Run it again.")


class SourceError(FootnoteError):
    """A source could not be listed. Nothing is deleted after this."""


class HttpError(SourceError):
    """A wiki answered one request with an error."""

    def __init__(self, message: str, status: int, explanation: str = "", code: str = "") -> None:
        super().__init__(message + explanation)
        self.status = status
        self.code = code
        """The service's own name for the reason, if it gives one."""
        self.explanation = explanation
        """The wiki's own, as a sentence with a leading space."""

    @property
    def outcome(self) -> str:
        """To follow "answered", at the end of a reason that has no full stop."""
        return f"{self.status}.{self.explanation}".removesuffix(".")


class CursorExpiredError(SourceError):
    """A source can no longer say what has changed since a cursor, and must be listed in full."""


class DocumentError(FootnoteError):
    """A document could not be fetched or parsed. Its old text is kept."""


class FormatError(DocumentError):
    """The file itself is at fault, so trying again is no use until it changes."""


class GoneError(DocumentError):
    """The document was deleted or archived after it was listed."""


class SignInError(FootnoteError):
    """The provider did not vouch for someone, or they are not one of the company's people."""


class StoppedError(FootnoteError):
    """Nothing may be answered until an admin says `start`."""

    def __init__(self) -> None:
        super().__init__("An admin has stopped Footnote for now.")


class ChatError(FootnoteError):
    """The chat platform refused a call, which therefore had no effect."""


class StreamStoppedError(ChatError):
    """The asker has pressed Stop on a reply that was being written. It must stay as it is."""


class UnconfirmedError(ChatError):
    """A call to the chat platform may or may not have taken effect."""
