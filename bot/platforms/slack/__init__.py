"""The Slack adapter: events in, blocks out. It decides nothing."""
