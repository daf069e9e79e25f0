"""How much each source counts, fitted on held-out queries."""
