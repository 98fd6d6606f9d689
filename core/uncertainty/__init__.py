"""Uncertain variables, random fields and Monte Carlo summaries. Arrays in, arrays out."""
