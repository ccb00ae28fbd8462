"""SharePoint and OneDrive: site pages and libraries, with their permissions."""
