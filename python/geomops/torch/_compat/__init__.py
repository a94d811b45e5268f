"""For each upstream package: its signatures, and the function that registers ours in their place.

The modules whose names start with an underscore hold what several packages share.
"""
