"""One function for each kind of panel."""
