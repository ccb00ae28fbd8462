"""What the buttons under a reply do. Start reading at `dispatch.py`."""
