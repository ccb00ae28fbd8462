"""Where documents come from. `api.py` is what a kind of source is written against."""
