"""The only code that talks to OpenSearch."""
