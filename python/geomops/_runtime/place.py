"""Where the arrays of a call live. An operator's `run` is written once against this, for every kind of array."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Callable, Protocol

from geomops._runtime.aclnn import Entry
from geomops._runtime.arrays import Array
from geomops._runtime.checks import Shape

# Is given coordinates as float64 arrays, and says whether rounding them to float32 would spoil the result.
Judge = Callable[..., bool]


class Place(Protocol):
    """`run` takes its arguments with `array`, checks their shapes, and only then converts them, which may copy."""

    on_host: bool
    """Whether the work is done in host memory."""

    def array(self, name: str, value: Any, empty_shape: Shape = (0,)) -> Any:
        """The argument as it lies. An empty list, which has no shape to speak of, takes `empty_shape`."""

    def type_name(self, array: Any) -> str: ...

    def coordinates(self, spoils: Judge, **arrays: Any) -> Sequence[Any]:
        """Converts them to one type. Of two arrays the wider decides, and a list follows an array beside it.

        The host takes float64 and integers as float64. A device rounds them, or refuses them if that `spoils` them.
        """

    def read(self, array: Any) -> Array:
        """The values in host memory, which may take a wait."""

    def floats(self, name: str, array: Any) -> Any:
        """Converts it to a type that kernels take."""

    def scores(self, array: Any, threshold: float | None) -> tuple[Any, float | None]:
        """Scores and a threshold that kernels take, and that select the same candidates in the same order."""

    def labels(self, array: Any) -> Any:
        """int32 or int64, equal where the given labels are."""

    def counts(self, totals: Shape, **arrays: Any) -> Sequence[Any]:
        """Converts them to one of int32 and int64. Where they can be read, each must add up to its total."""

    def empty(self, shape: Shape, dtype: str) -> Any: ...

    def destination(self, out: Any, shape: Shape, dtype: str, inputs: Sequence[Any]) -> Any:
        """Checks the caller's `out`. Returns it if a kernel can write there, and else a new array."""

    def call(self, entry: Entry, inputs: Sequence[Any], scalars: Sequence[Any], outputs: Sequence[Any]) -> None:
        """Fills the outputs. The entry's statement takes all three groups of arguments, one after another."""

    def select(self, entry: Entry, inputs: Sequence[Any], scalars: Sequence[Any], shape: Shape, padded: bool) -> Any:
        """For an entry whose last arguments are `padded`, int64 rows of this `shape` and their count.

        Returns the selected rows, or if `padded` all rows and the count. The entry's statement takes the inputs and
        the scalars, and returns the selected rows.
        """

    def call_counted(
        self, entry: Entry, inputs: Sequence[Any], scalars: Sequence[Any], outputs: Sequence[Any], whole: int = -1
    ) -> tuple[list[Any], int]:
        """For an entry that fills the first rows of these outputs, which `empty` gave, and then has their count.

        Returns them cut to those rows, but for the one numbered `whole`, and the count. That may take a wait.
        """


@contextmanager
def reserving(rows: int, out_of_memory: type[Exception]) -> Iterator[None]:
    """Around a selection on a device, which cannot know beforehand how many rows it needs."""
    try:
        yield
    except out_of_memory as error:
        cure = f"The device reserves all {rows} rows that the call may select, so a lower limit takes less memory"
        raise out_of_memory(f"{error}. {cure}") from None
