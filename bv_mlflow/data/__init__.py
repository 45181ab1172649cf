"""Reading files, matching columns, splitting rows, and recognising the pinned ones."""
