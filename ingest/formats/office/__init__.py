"""Documents and presentations from Microsoft Office and LibreOffice."""
