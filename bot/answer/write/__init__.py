"""Having a chat model write the answer. Start reading at `writer.py`."""
