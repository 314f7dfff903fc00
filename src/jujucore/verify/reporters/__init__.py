"""What a run gets a copy of, for the runners whose own reports leave something out."""
