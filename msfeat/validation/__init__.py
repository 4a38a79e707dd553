"""Splitting by subject, nested cross-validation, permutations and the confounding audit."""
