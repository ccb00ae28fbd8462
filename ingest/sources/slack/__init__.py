"""The history of Slack channels, with a document for each thread."""
