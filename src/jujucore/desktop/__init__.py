"""The owner's screen, mouse and keyboard."""
