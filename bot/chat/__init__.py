"""What is the same on every chat platform: the inbox, the audience and the flow of a reply."""
