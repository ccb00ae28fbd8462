"""Checking what an answer says against the passages. Start reading at `judge.py`."""
