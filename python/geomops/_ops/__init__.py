"""The public functions, which send tensors to `torch/_ops` and all else to `_core`. Pickles name these modules."""
