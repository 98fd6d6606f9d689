"""Variograms, kriging and autocorrelation, from samples to results."""
