"""Training pairs: a query, and another way to ask for the same thing."""
