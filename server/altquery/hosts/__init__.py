"""Where the models run: in this process, or in Triton."""
