"""The gate that everything shown or executed passes."""
