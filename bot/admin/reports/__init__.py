"""What admins can read about the bot: status, gaps, statistics and traces."""
