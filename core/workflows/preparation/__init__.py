"""Covariates and profiles, made ready for mapping."""
