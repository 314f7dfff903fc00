"""Starting any child process: its keeper, sandbox, environment, input and output."""
