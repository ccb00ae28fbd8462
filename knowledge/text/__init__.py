"""Reading text: Markdown, keywords, language, spelling, and how pages refer to each other."""
