"""What `serve` offers over HTTP."""
