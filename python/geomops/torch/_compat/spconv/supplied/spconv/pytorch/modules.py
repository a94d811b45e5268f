from __future__ import annotations

from typing import Any

from torch import nn

from .core import SparseConvTensor


class SparseModule(nn.Module):
    """`SparseSequential` gives it the whole sparse tensor, and any other module only the features."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__()
        self.name = name


class SparseSequential(nn.Sequential, SparseModule):
    def __init__(self, *modules: Any, **named: nn.Module) -> None:
        super().__init__(*modules)
        for name, module in named.items():
            self.add(module, name)

    def add(self, module: nn.Module, name: str | None = None) -> None:
        self.add_module(name or str(len(self)), module)

    def forward(self, input: Any) -> Any:
        for module in self:
            if isinstance(module, SparseModule) or not isinstance(input, SparseConvTensor):
                input = module(input)
            elif len(input.features):  # a normalisation refuses no rows
                input = input.replace_feature(module(input.features))
        return input
