"""The public functions. They load the rest of the package only when called, so that `--help` is quick."""
