"""A module for each upstream package: its signatures, and the function that registers ours in their place."""
