"""Google Drive: shared drives and folders, with their permissions."""
