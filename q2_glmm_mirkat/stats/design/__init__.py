"""The question, and the checked design that it gives with the metadata."""
