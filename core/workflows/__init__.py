"""Whole jobs, from files to files: what an algorithm or a notebook calls."""
