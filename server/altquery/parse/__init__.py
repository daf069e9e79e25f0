"""From text to words and operators."""
