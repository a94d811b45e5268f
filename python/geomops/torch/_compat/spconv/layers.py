"""The `forward` of spconv's layers, the real ones and those that we supply."""

from __future__ import annotations

from typing import Any, NamedTuple

from geomops.torch._compat import _sparse
from geomops.torch._compat._arguments import require_shapes
from geomops.torch._compat._replacing import Declined
from torch import Tensor


class Pairing(NamedTuple):
    """What a tensor keeps under a layer's `indice_key`. The first five fields have spconv's names."""

    indices: Tensor
    spatial_shape: list[int]
    out_indices: Tensor
    out_spatial_shape: list[int]
    is_subm: bool
    window: _sparse.Window
    table: Tensor


def convolve(self: Any, input: Any, add_input: Any = None) -> Any:
    if reason := _why_not(self, input):
        return Declined(reason)
    require_shapes(features=(input.features, f"{len(input.indices)}, {self.in_channels}"))
    if self.conv1x1:  # spconv views this weight without transposing it, and checkpoints follow
        features = input.features @ self.weight.reshape(self.in_channels, self.out_channels)
        result = input.replace_feature(features if self.bias is None else features + self.bias.to(features.dtype))
    else:
        pairing = _undone(self, input) if self.inverse else _pairing(self, input)
        features = _sparse.convolve(input.features, self.weight.flatten(1, -2).permute(1, 2, 0), pairing.table)
        result = _output(
            self, input, pairing, features if self.bias is None else features + self.bias.to(features.dtype)
        )
    return result if add_input is None else result.replace_feature(result.features + add_input.features)


def max_pool(self: Any, input: Any) -> Any:
    if reason := _why_not(self, input):
        return Declined(reason)
    require_shapes(features=(input.features, f"{len(input.indices)}, C"))
    pairing = _pairing(self, input)
    return _output(self, input, pairing, _sparse.max_pool(input.features, pairing.table))


def served(result: Any) -> Any:
    """For the layers that we supply, which have no original to leave a call to."""
    if isinstance(result, Declined):
        raise NotImplementedError(f"this call needs the real spconv: {result.reason}")
    return result


def _why_not(layer: Any, tensor: Any) -> str | None:
    if tensor.features.device.type not in ("cpu", "npu"):
        return "not on the CPU or an NPU"
    if layer.ndim > 3:
        return "four dimensions"
    if tensor.features.is_quantized or (hasattr(layer, "act_type") and layer.act_type.name != "None_"):
        return "quantised, or fused with an activation"
    return None


def _pairing(layer: Any, tensor: Any) -> Pairing:
    window = _sparse.Window(layer.kernel_size, layer.stride, layer.padding, layer.dilation)
    cells, shape = tensor.indices, list(tensor.spatial_shape)
    if (known := tensor.indice_dict.get(layer.indice_key)) is not None:
        made_for = known.window.kernel_size, known.window.dilation, known.spatial_shape, len(known.indices)
        if not (layer.subm and known.is_subm) or made_for != (layer.kernel_size, layer.dilation, shape, len(cells)):
            raise ValueError(
                f"indice_key {layer.indice_key!r} is taken: only submanifold layers can share one, "
                "with the same kernel_size, dilation and cells"
            )
        return known  # type: ignore[no-any-return]
    if getattr(layer, "transposed", False):
        output_shape = window.transposed_shape(shape, layer.output_padding)
        outputs, table = _sparse.transposed_neighbours(cells, output_shape, window)
    else:
        output_shape = shape if layer.subm else window.output_shape(shape)
        outputs, table = _sparse.neighbours(cells, shape, window, layer.subm)
    return Pairing(cells, shape, outputs, output_shape, layer.subm, window, table)


def _undone(layer: Any, tensor: Any) -> Pairing:
    known = tensor.indice_dict.get(layer.indice_key)
    wanted = False, layer.kernel_size, list(tensor.spatial_shape), len(tensor.indices)
    if known is None or wanted != (known.is_subm, known.window.kernel_size, known.out_spatial_shape, len(known.table)):
        raise ValueError(
            f"indice_key {layer.indice_key!r} must name the regular layer that made these cells, "
            "with the same kernel_size"
        )
    table = _sparse.reverse(known.table, len(known.indices))
    return Pairing(
        tensor.indices, known.out_spatial_shape, known.indices, known.spatial_shape, False, known.window, table
    )


def _output(layer: Any, tensor: Any, pairing: Pairing, features: Tensor) -> Any:
    result = tensor.replace_feature(features)
    result.indices, result.spatial_shape = pairing.out_indices, pairing.out_spatial_shape
    if layer.indice_key is not None:
        result.indice_dict = {layer.indice_key: pairing, **tensor.indice_dict}
    if (most := getattr(layer, "max_num_voxels_during_training", None)) is not None:
        most.clamp_(min=len(features))
    return result
