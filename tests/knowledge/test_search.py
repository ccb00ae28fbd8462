"""Search through the real index and the local models."""

import pytest

from knowledge.catalog import documents
from tests.company import ask, found

PAY = "What is the salary band for senior engineers?"


async def test_intern_gets_nothing_from_what_hr_put_in_the_cache(app):
    assert "88,000" in (await ask(app, PAY, "ana@example.com")).text
    assert (await ask(app, PAY, "ana@example.com")).cached
    intern = await ask(app, PAY, "intern@example.com")
    assert (intern.status, intern.cached) == ("declined", False)
    assert "pay.md" not in str(intern.to_json())


async def test_people_with_equal_rights_share_the_cache(app):
    first = await ask(app, "How often are laptops replaced?", "bo@example.com")
    second = await ask(app, "how often are  laptops replaced?", "cy@example.com")
    assert (second.cached, second.text, second.confidence) == (True, first.text, first.confidence)


async def test_hit_that_the_catalog_does_not_know_is_never_shown(app):
    await app.catalog.write(documents.remove, "handbook", ["laptops.md"])
    assert found(await ask(app, "How often are laptops replaced?")) == ["leave.md"]


async def test_one_long_page_does_not_crowd_out_the_other_documents(company, app):
    sections = "".join(f"## Leave rule {n}\n\nLeave must be booked.\n\n" for n in range(130))
    company.write(
        {"long.md": sections, **{f"{n}.md": f"# Plant {n}\n\nWater it." for n in range(12)}}
    )
    await app.sync("handbook")
    ranked = found(await ask(app, "Must leave be booked?"))
    assert ranked[0] == "long.md"
    assert len(ranked) == len(set(ranked)) >= 10


@pytest.mark.parametrize(
    "typed", ["INV-4471-B", "what is inv4471b for?", "status of INV-4471-B please"]
)
async def test_exact_identifier_ranks_its_page_first(company, app, typed):
    codes = ["INV-4471-A", "INV-4417-B", "INV-4471", "INV-14471-B", "INV-4472-B"]
    company.write(
        {f"{code}.md": f"# {code}\n\nThe status of invoice {code} is paid." for code in codes}
    )
    company.write({"right.md": "# Catering\n\nThe summer party's food was billed as INV-4471-B."})
    await app.sync("handbook")
    answer = await ask(app, typed)
    assert found(answer)[0] == answer.citations[0].hit.passage.document == "right.md"


@pytest.mark.parametrize(
    ("page", "question", "figure"),
    [
        (
            "# 报销\n\n员工须在三十天内提交差旅费用报销单。逾期不予受理。",
            "差旅费用多久之内报销？",
            "三十天",
        ),
        (
            "# 経費\n\n出張の経費は十日以内に申請してください。",
            "出張の経費はいつまでに申請しますか",
            "十日",
        ),
        (
            "# Reisen\n\nDie Reisekostenabrechnung ist innerhalb von 14 Tagen einzureichen.",
            "Wann muss ich die Abrechnung der Reisekosten einreichen?",
            "14 Tagen",
        ),
        (
            "# Отпуск\n\nСотрудникам положено 28 дней отпуска.",
            "Сколько дней отпуск у сотрудника?",
            "28",
        ),
    ],
)
async def test_other_languages_work_with_no_setting(company, app, page, question, figure):
    company.write({"other.md": page})
    await app.sync("handbook")
    answer = await ask(app, question)
    assert (found(answer)[0], answer.degraded) == ("other.md", [])
    assert figure in answer.text


async def test_english_table_of_codes_is_not_taken_for_another_language(company, app):
    codes = " ".join(f"zone-{n} xlarge standard replaced laptops" for n in range(9))
    company.write({"zones.md": f"# Zones\n\n{codes} de se"})
    await app.sync("handbook")
    assert (await ask(app, "Are laptops replaced?")).reranker.startswith("local:")


async def test_english_question_is_reranked_whatever_its_words_mean_elsewhere(company, app):
    pages = {
        "MIT license policy": "# Open source\n\nCode under the MIT license may be used freely.",
        "Is Dan on call?": "# On call\n\nDan is on call this week.",
        "Who is in IT?": "# IT\n\nThe IT team is Omar and Lena.",
        "café menu": "# Café\n\nThe menu changes on Mondays.",
    }
    company.write({f"{n}.md": text for n, text in enumerate(pages.values())})
    company.write({"de.md": "# Plan\n\nWir fahren mit dem Zug, und dann geht es in das Café."})
    await app.sync("handbook")
    for n, question in enumerate(pages):
        answer = await ask(app, question)
        assert (found(answer)[0], answer.status) == (f"{n}.md", "answered"), question
        assert answer.reranker.startswith("local:")


async def test_multilingual_embedder_answers_from_a_page_that_shares_no_word(company, openai):
    openai.synonyms = {"Wann werden die Rechner ersetzt?": "Laptops are replaced every 3 years."}
    company.add_settings('[models]\nembedder = "openai:multilingual"')
    async with company.open() as app:
        await app.sync("handbook")
        await app.warm_up()
        assert "every 3 years" in (await ask(app, "Wann werden die Rechner ersetzt?")).text
        assert (await ask(app, "Wer hat die Kantine gebaut?")).status == "declined"


async def test_foreign_page_does_not_take_over_a_terse_english_question(company, app):
    german = "Die Replacementpolitik für die Laptopflotte und das Contractormodell ist noch offen."
    company.write({"de.md": f"# Notizen\n\n{german}"})
    await app.sync("handbook")
    answer = await ask(app, "contractors laptops replaced")
    assert (found(answer)[0], answer.reranker.partition(":")[0]) == ("laptops.md", "local")
    assert found(await ask(app, "Laptopflotten"))[0] == "de.md"


async def test_typos_are_mended_only_from_pages_that_the_reader_may_see(app):
    assert (
        await ask(app, "how often are latpops repalced")
    ).query == "how often are laptops replaced"
    assert "salary" in (await ask(app, "senior engineers salray", "ana@example.com")).query
    assert "salray" in (await ask(app, "senior engineers salray")).query
