"""Confluence Cloud and Data Center, with their permissions."""
