"""Real OpenSearch and Triton processes on this machine."""
