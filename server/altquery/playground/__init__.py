"""A page for trying a bundle, which calls the same API as any other client."""
