"""A module for each operator: its public function, its checks, its C entry and its NumPy statement."""
