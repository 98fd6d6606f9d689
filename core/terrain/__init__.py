"""Terrain attributes and the Gaussian pyramid. Arrays in, arrays out."""
