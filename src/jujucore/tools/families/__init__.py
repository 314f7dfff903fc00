"""One module for each family of tools. A tool is a few lines over a method of `Workspace`."""
