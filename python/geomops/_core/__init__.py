"""For each operator: `run`, which checks a call and makes it in a place, its NumPy statement and its C entries."""
