"""One refit, and where refits run. The only importer of Ray."""
