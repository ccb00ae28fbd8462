"""Answering in the pages' own words, with no chat model. Start reading at `selection.py`."""
