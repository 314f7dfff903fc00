"""Which folders are workspaces: their identity, adoption, and their git remotes."""
