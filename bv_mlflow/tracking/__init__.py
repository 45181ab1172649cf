"""Model versions, pinned test sets and runs in MLflow. The only client of the store."""
