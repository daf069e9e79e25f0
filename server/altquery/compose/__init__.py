"""From a query and its alternatives to one OpenSearch request, as pure functions."""
