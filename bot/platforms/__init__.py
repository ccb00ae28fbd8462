"""One thin adapter for each chat platform. No other code knows their payloads or their ids."""
