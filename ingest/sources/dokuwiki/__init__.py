"""DokuWiki: its pages through its API, and its access lists from its own files."""
