"""Uncertain variables on disk, and their propagation through any model."""
