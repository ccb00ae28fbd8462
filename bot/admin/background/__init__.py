"""The work that a running bot does unasked. Start reading at `tasks.py`."""
