"""Tell what a message means: a question, a request about a page, or chatter."""
