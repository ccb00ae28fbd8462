"""Question → cited answer → chat."""
