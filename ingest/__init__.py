"""Source → Markdown → passages → knowledge base."""
