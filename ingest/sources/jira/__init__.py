"""Jira Cloud and Data Center: issues with their comments, and who may browse them."""
