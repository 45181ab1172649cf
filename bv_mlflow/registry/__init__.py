"""Models, pinned test sets and runs in MLflow."""
