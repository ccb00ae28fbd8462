"""Replies to a message that is no plain question. Start reading at `dispatch.py`."""
