"""From a decomposition to a verdict and what to do about it."""
