"""Saving an answer from chat: `gathering.py` makes a proposal, and `forms.py` has it checked."""
