"""Fit, validate and map any method: what all the mapping jobs share."""
