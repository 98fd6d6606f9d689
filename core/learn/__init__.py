"""Forests and the other learners. Arrays in, arrays out."""
