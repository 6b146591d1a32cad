"""Tables, trees, taxonomies and metadata: read, checked and rarefied."""
