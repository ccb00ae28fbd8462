"""The Teams adapter: activities in, messages and cards out. It decides nothing."""
