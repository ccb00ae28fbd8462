"""From a question to a cited answer. `pipeline.py` is the place to start reading."""
