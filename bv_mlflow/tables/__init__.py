"""Reading a file, and matching it to a model's columns and to a pinned test set."""
