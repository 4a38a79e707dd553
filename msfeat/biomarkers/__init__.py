"""From coefficients and tests to a list of candidates."""
