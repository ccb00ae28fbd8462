"""Teaching the bot: verified answers, work on gaps, the glossary and retired pages.

`keeper.py` writes the verified answers. The ways in are `desk.py` for chat, `commands/`,
`pages.py` for the web, and `messenger.py` in the background.
"""
