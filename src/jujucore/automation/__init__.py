"""Work that the owner approves once, and that then runs with nobody there."""
