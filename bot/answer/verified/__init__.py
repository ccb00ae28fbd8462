"""Verified answers: keeping them, finding the one that fits a question, and showing it."""
