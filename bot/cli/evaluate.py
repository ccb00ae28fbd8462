"""Measure answer quality."""

import json
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.ask import DeepOption
from bot.cli.runner import ConfigOption, JsonOption, progress_bar, run, sync_with_progress
from knowledge.errors import UsageError

if TYPE_CHECKING:
    from bot.app import App
    from bot.evaluate.measures import Outcome
    from knowledge.models.chat import Chat


def evaluate(
    labelled: Annotated[
        Path,
        typer.Argument(
            metavar="SET",
            help="A folder with its own documents, or a JSONL or CSV file for the live index.",
        ),
    ],
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Keep the run here.")] = None,
    compare: Annotated[
        Path | None, typer.Option(metavar="RUN", help="Exit with 1 if worse than this saved run.")
    ] = None,
    ablate: Annotated[bool, typer.Option("--ablate", help="Show what each stage adds.")] = False,
    calibrate: Annotated[
        bool, typer.Option("--calibrate", help="Pick the threshold for declining.")
    ] = False,
    stage: Annotated[
        str,
        typer.Option(metavar="NAME", help="Stop at one of --ablate's stages, such as keywords."),
    ] = "full",
    judge: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help='"PROVIDER:MODEL" or "none". Default: the chat model.'),
    ] = None,
    deep: DeepOption = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Measure the answers to labelled questions."""
    from bot.evaluate import cases, corpus, report, statistics
    from bot.evaluate import run as runs

    if stage not in runs.STAGES:
        raise UsageError(f"--stage must be one of {', '.join(runs.STAGES)}.")
    if save and (save.is_dir() or not save.parent.is_dir()):
        raise UsageError(f"The run cannot be saved as {save}. Name a file in an existing folder.")
    loaded = cases.load(labelled)
    before = report.saved_scores(compare) if compare else None
    own_source = corpus.source_of(labelled) if labelled.is_dir() else None

    async def work(app: "App") -> bool:
        synced = await sync_with_progress(
            app, [*app.sources] if own_source else [], "confirm_removals"
        )
        if any(each.error for each in synced.values()):
            return False
        asked = await runs.resolve(
            app.catalog, app.sources.names, loaded, strict=own_source is None
        )
        for case in asked:
            case.request.deep = deep
        await app.warm_up()

        async def measure(
            name: str, grader: "Chat | None" = None, *, never_decline: bool = False
        ) -> "list[Outcome]":
            with progress_bar(name) as progress:
                return await runs.run(
                    app.answerer.parts,
                    app.people,
                    asked,
                    runs.STAGES[name],
                    progress,
                    grader,
                    never_decline=never_decline,
                )

        async with AsyncExitStack() as stack:
            grader = _judge(app, judge)
            if grader:
                stack.push_async_callback(grader.close)
            outcomes = await measure(stage, grader)
        found = report.EvalReport(
            str(labelled), app.answerer.parts.models, outcomes, grader.name if grader else None
        )
        if before is not None:
            found.comparison = statistics.compare(before, outcomes)
        for name in runs.STAGES if ablate else ():
            same = name == stage or (
                name == "rerank" and stage == runs.FULL and not app.answerer.parts.chat
            )
            found.ablation[name] = outcomes if same else await measure(name)
        if calibrate:
            found.calibration = statistics.calibrate(await measure(stage, never_decline=True))
        print(json.dumps(found.to_json(), indent=1) if as_json else found.to_text())
        if save:
            save.write_text(json.dumps(found.to_json(), indent=1))
        return not found.regressions and all(each.status != "error" for each in outcomes)

    run(work, config, own_source, is_long_lived=own_source is None)


def _judge(app: "App", choice: str | None) -> "Chat | None":
    from bot.providers import Providers
    from knowledge.models.choice import full_name

    models = app.settings.models
    try:
        chosen = models.model_copy(update={"chat": full_name("chat", choice)}) if choice else models
    except ValueError as error:
        raise UsageError(f"--judge: {error}.") from None
    return Providers(chosen, app.environment).chat()
