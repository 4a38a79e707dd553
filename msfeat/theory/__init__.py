"""The quantities of the two papers."""
