"""The default models on examples/handbook, so that a fall in the answers' quality is noticed."""

from bot import settings
from bot.app import open_app
from bot.environment import Environment
from bot.evaluate import cases, measures, run
from ingest.sync.progress import quietly
from tests.company import ROOT, ask

LEAST = {
    "lead": 0.9,
    "helped": 0.95,
    "right": 0.75,
    "trust": 0.89,
    "declined": 0.75,
    "steady": 0.94,
}
"""Each leaves room for one question to go the other way, since processors round differently."""


async def test_example_handbook_is_answered_as_well_as_before(tmp_path):
    own = settings.load(ROOT / "examples/footnote.toml")[0]
    async with open_app(own.model_copy(update={"data_dir": tmp_path}), Environment({})) as app:
        await app.sync("handbook")
        await app.warm_up()
        labelled = cases.load(ROOT / "examples/questions.csv")
        labelled = await run.resolve(app.catalog, app.sources.names, labelled, strict=True)
        outcomes = await run.run(app.answerer.parts, app.people, labelled, run.Stage(), quietly)
        first, follow_up, _ = (ROOT / "examples/demo.txt").read_text().splitlines()
        applying = await ask(app, follow_up, history=[first, (await ask(app, first)).text])
    assert applying.citations[0].hit.passage.section == "How to apply"
    reached = measures.summary(outcomes)
    assert {name: reached[name] for name, least in LEAST.items() if reached[name] < least} == {}
