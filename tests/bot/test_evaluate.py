import json
import math
import shutil

import pytest

from bot.answer.request import Request
from bot.answer.types import Answer, Citation, Written
from bot.evaluate import cases, measures, statistics
from bot.evaluate.cases import Case
from knowledge.document import Hit, Passage
from knowledge.errors import UsageError
from tests.company import PAGES, ROOT

LEAVE = "How much annual leave do employees get?"


def scored(expected, retrieved, text="", answers=(), confidence=0.9, key="q"):
    hits = [Hit(Passage(name, "s", name, "", (), "", ""), "", None) for name in retrieved]
    written = Written(text, [Citation(1, hits[0], "")] if text else [], is_sure=bool(text))
    answer = Answer.of(written, retrieved=hits, confidence=confidence)
    case = Case(key, Request(question="?"), {f"s:{name}": 1 for name in expected}, answers)
    return measures.outcome(case, answer)


def test_measures_match_their_definitions():
    scores = scored("bz", "abc", "It is 240 hours.", ("24", "40 hours")).scores
    assert scores.pop("ndcg@10") == pytest.approx((1 / math.log2(3)) / (1 + 1 / math.log2(3)))
    assert {name: value for name, value in scores.items() if value} == {
        "mrr": 0.5,
        "recall@5": 0.5,
        "recall@10": 0.5,
    }
    assert set(scored("a", "ab", "It is 240 HOURS.", ("240 hours",)).scores.values()) == {1}
    assert set(scored("a", "").scores.values()) == {0}
    assert scored("", "ab").scores == {"declined": 1}


def test_declined_question_still_counts_for_ranking_only():
    scores = scored("a", "ab").scores
    assert (scores["ndcg@10"], scores["right_source"]) == (1, 0)


@pytest.mark.parametrize(("worse", "is_regression"), [(0, False), (1, False), (10, True)])
def test_only_a_loss_beyond_chance_is_a_regression(worse, is_regression):
    before = {str(n): scored("a", "ab").scores for n in range(50)}
    after = [scored("a", "ba" if n < worse else "ab", key=str(n)) for n in range(50)]
    change = statistics.compare(before, after)["recall@1"]
    assert (change.difference, change.is_regression) == (pytest.approx(-worse / 50), is_regression)


def test_calibration_finds_the_gap_between_the_two_kinds():
    answerable = [scored("a", "a", "text", confidence=0.7 + n / 100) for n in range(10)]
    others = [scored("", "a", "text", confidence=0.3 - n / 100) for n in range(10)]
    found = statistics.calibrate(answerable + others)
    assert (found.threshold, found.held_out) == (0.5, 1)
    wrong = [scored("a", "b", "text", confidence=0.45 + n / 100) for n in range(20)]
    assert statistics.calibrate(answerable + wrong + others).trust == 1
    reworded = [scored("a", "a", "text", ("other words",), 0.7 + n / 100) for n in range(10)]
    assert statistics.calibrate(reworded + others).threshold == 0.5
    with pytest.raises(UsageError, match="without one"):
        statistics.calibrate(answerable)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.csv", b'question,expected\n"Leave, how much?",a.md|b.md\nDogs?,\n'),
        (
            "q.CSV",
            "Our test;\r\n;\r\nQuestion;Expected page\r\n"
            "Leave, how much?;a.md | b.md\r\nDogs?\r\n".encode("utf-16"),
        ),
        (
            "q.jsonl",
            b'{"question": "Leave, how much?", "expected": ["a.md", "b.md"]}\n'
            b'{"question": "Dogs?", "expected": null}',
        ),
    ],
)
def test_own_questions_read_the_same_however_they_were_saved(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    loaded = [(case.request.question, list(case.expected)) for case in cases.load(tmp_path / name)]
    assert loaded == [("Leave, how much?", ["a.md", "b.md"]), ("Dogs?", [])]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.csv", "frage,seite\na,b", "needs a header row"),
        ("q.csv", "question,expected\n,a.md", "line 2: The question is empty"),
        ("q.jsonl", '{"question": "a", "expcted": "a.md"}', 'line 1 has no "expected"'),
        ("q.jsonl", "\n[1]", "line 2 is not a JSON object"),
        ("q.jsonl", "", "holds no questions"),
    ],
)
def test_bad_question_file_is_explained(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(UsageError, match=message):
        cases.load(tmp_path / name)


def test_saved_run_shows_that_a_later_one_is_worse(company):
    shutil.copytree(
        ROOT / "examples", company.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*")
    )
    company.use_the_fast_embedder()
    company.run("sync")
    printed = company.run("eval", "questions.csv", "--save", "run.json").stdout
    assert "; unsure, with handbook:" in printed
    shown = company.run(
        "eval", "questions.csv", "--compare", "run.json", "--stage", "keywords", status=1
    ).stdout
    assert "worse" in shown
    assert "Worst misses" in shown


def test_set_is_ingested_judged_and_ablated(company, cohere, tmp_path):
    (folder := tmp_path / "set").mkdir()
    records = [{"_id": name, "title": "", "text": text} for name, text in PAGES.items()]
    (folder / "corpus.jsonl").write_text("\n".join(map(json.dumps, records)))
    (folder / "queries.jsonl").write_text(
        json.dumps({"_id": "1", "text": LEAVE, "rewrite": "a secret label"})
    )
    (folder / "qrels.tsv").write_text("query-id\tcorpus-id\tscore\n1\tleave.md\t1\n")
    company.use_a_cache_of_its_own()
    cohere.plain_replies.append(
        'Sure: {"faithfulness": 1, "answer_relevance": 0.5, "context_relevance": 0.25}'
    )
    run = company.json("eval", "set", "--ablate")
    assert run["judge"] == "cohere:command-a-03-2025"
    assert run["measures"].items() >= {
        ("ndcg@10", 1),
        ("faithfulness", 1),
        ("context_relevance", 0.25),
    }
    assert [stage["input_tokens"] for stage in run["ablation"].values()] == [0] * 6 + [100]
    assert "secret label" not in str(cohere.requests)
    assert "graded 0 of 1 answers" in company.run("eval", "set").stdout


def test_expected_page_may_be_a_title_or_an_address_and_a_slip_is_caught(company, cohere):
    company.run("sync")
    rows = [
        "question,expected",
        f"{LEAVE},annual leave",
        "Laptops?,https://wiki.example.com/laptops.md#top",
    ]
    (company.folder / "q.csv").write_text("\n".join(rows))
    assert company.json("eval", "q.csv", "--judge", "none")["measures"]["recall@1"] == 1
    (company.folder / "q.csv").write_text("question,expected\nLaptops?,laptop.md")
    assert 'Did you mean "laptops.md"' in company.run("eval", "q.csv", status=2).stderr


def test_calibration_names_the_reranker_and_prints_the_setting(company, cohere):
    company.run("sync")
    rows = [f"{LEAVE} {n},leave.md\nAny zeppelins {n}?," for n in range(4)]
    (company.folder / "q.csv").write_text("\n".join(["question,expected", *rows]))
    shown = company.run("eval", "q.csv", "--calibrate", "--judge", "none").stdout
    assert "trust 1.000" in shown and '[answer.thresholds]\n"cohere:' in shown
