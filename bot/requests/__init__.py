"""Requests: what the bot cannot answer goes to a person, and is followed to its end.

`steps.py` has every change to a request, and `errands.py` the messages that follow from them. The
ways in are `desk.py` for chat, `commands.py`, `pages.py` for the web, and `reminders.py` and
`tickets.py` in the background.
"""
