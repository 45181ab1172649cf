"""From an estimator and its data to a decomposition: hands the plans of `stats` to `refit`."""
