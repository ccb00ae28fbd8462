"""The admin commands, once, for chat and the command line."""
