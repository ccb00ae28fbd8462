"""Measure answer quality on labelled questions."""
