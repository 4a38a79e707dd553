"""How many true and false markers each method lists, and how honest its AUC is."""
