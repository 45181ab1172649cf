"""From a model and its rows to the two terms, a verdict and remedies."""
