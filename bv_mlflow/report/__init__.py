"""Plots, HTML, Markdown and terminal output, drawn from stored results alone."""
