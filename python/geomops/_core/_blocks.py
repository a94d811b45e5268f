"""The statements work on all pairs of two sets a block at a time."""

BLOCK_PAIRS = 1 << 15  # bounds the temporaries, and keeps them in cache


def blocks(size: int, step: int) -> list[slice]:
    return [slice(start, start + step) for start in range(0, size, step)]
