"""Finding the passages that answer a query. Start reading at `engine.py`."""
