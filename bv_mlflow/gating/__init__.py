"""Judging stored analyses against each other: results in, decision out."""
