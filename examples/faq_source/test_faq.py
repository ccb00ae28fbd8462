"""Install this package and pytest, and run `pytest` in this folder."""

import json

import pytest

from ingest.sources.testing import SourceSuite


class FaqFile:
    """The suite's sandbox: a file that it may fill and change."""

    def __init__(self, file):
        self.settings = {"type": "faq", "file": str(file), "readers": ["everyone"]}
        self.environment = {}
        self._file, self._answers = file, {}

    def put(self, title, text):
        self._answers[title] = text
        self._file.write_text(json.dumps(self._answers))

    def remove(self, title):
        del self._answers[title]
        self._file.write_text(json.dumps(self._answers))

    def break_down(self):
        self._file.unlink()


class TestFaq(SourceSuite):
    @pytest.fixture
    def sandbox(self, tmp_path):
        return FaqFile(tmp_path / "faq.json")
