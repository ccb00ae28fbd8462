"""The admin commands, for chat and for the shell. `table.py` lists them."""
