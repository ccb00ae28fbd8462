"""The wiki's own faults: conflicts, stale pages, duplicates and broken links.

`pairs.py` compares the passages that have changed, with `conflicts.py` and `judge.py`.
`findings.py` makes the lists for one reader, which `commands.py`, `pages.py` and `owners.py` show.
"""
