"""What a client's command sees outside the workspace."""
