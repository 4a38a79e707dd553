"""The cohort's peaks and molecules, learned without labels."""
