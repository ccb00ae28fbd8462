"""Keeping verified answers: who may, for which readers, and to and from files."""
