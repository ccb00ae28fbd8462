"""Finding the rows that answer, in a whole table. Start reading at `rows.py`."""
