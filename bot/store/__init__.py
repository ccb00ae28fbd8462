"""The bot's own tables."""
