"""Messages that are no plain question. `reading.py` tells them apart, and `replies.py` replies."""
