"""Change within individuals (pldist), from visits to the three claims about it."""
