"""Query understanding in front of OpenSearch."""
