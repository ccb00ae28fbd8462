"""Keeping the knowledge base in step with the sources. Start reading at `run.py`."""
