"""Every record that is stored or returned, with its format version and migrations."""
