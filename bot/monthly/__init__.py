"""The report of one month, for whoever pays: who was served, how well, and at what cost."""
