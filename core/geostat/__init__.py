"""Variograms, kriging and spatial autocorrelation. Arrays in, arrays out."""
