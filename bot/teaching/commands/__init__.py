"""The table of teaching's commands. It imports no handler, so that `footnote --help` is quick."""

from functools import partial

from bot.admin.commands.table import CommandSpec

_spec = partial(CommandSpec, package=__name__)

COMMANDS = {
    "gaps": _spec(
        "gaps:command",
        "[PAGE | dismiss | assign | answer]",
        "Show what people ask and the wiki does not answer, and close those gaps.",
        only_reads=True,
        forms=(
            "[dismissed] [PAGE]",
            "dismiss NUMBER…",
            "restore NUMBER…",
            "assign NUMBER PERSON",
            'answer NUMBER ["ANSWER"] [--question "QUESTION"] [--by EMAIL]',
        ),
    ),
    "answers": _spec(
        "answers:command",
        "[list | add | edit | confirm | remove | import | export]",
        "Keep verified answers, which lead over the pages.",
        only_reads=True,
        open_to="experts",
        expert_check="answers:is_from_an_expert",
        forms=(
            "list [WORDS]",
            'add "QUESTION" "ANSWER" [--by EMAIL] [--readers WHO] [--owner EMAIL] [--review DATE]',
            'edit NUMBER ["ANSWER"] [--question "QUESTION"] [the options of add]',
            "confirm NUMBER",
            "remove NUMBER",
            "import FILE [the options of add]",
            "export [FILE] [--readers WHO]",
        ),
    ),
    "glossary": _spec(
        "glossary:command",
        "[list | add | remove | import | undo]",
        "Teach the search the company's own words and acronyms.",
        only_reads=True,
        forms=("list [WORD]", "add TERM MEANING", "remove TERM", "import FILE", "undo"),
    ),
    "retire": _spec(
        "retire:retire", "[PAGE [--for PAGE]]", "Stop citing a page that is out of date."
    ),
    "unretire": _spec("retire:unretire", "PAGE", "Cite it again."),
    "notifications": _spec(
        "notifications:command",
        "on | off",
        "Hear when a question that you asked in vain gets a verified answer.",
        open_to="everyone",
    ),
}
