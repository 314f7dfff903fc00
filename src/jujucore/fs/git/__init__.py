"""What git keeps on file, read as data: ignore rules, settings, the index and the layout."""
