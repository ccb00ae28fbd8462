"""Build an ONNX graph from a BERT encoder's safetensors weights, with no PyTorch.

The graph takes one unpadded sequence, so it needs no attention mask.
"""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors import safe_open

_FUSED = "com.microsoft"
# Without VNNI, x86 adds pairs of uint8 * int8 products in 16 bits. Full-range weights overflow.
_WEIGHT_RANGE = 63


def build(weights: Path, config: dict[str, Any], *, quantize: bool) -> bytes:
    """Return a model that gives one vector per token or, for a classifier, its logits."""
    with safe_open(weights, "numpy") as tensors:
        graph = _Graph(tensors, config, quantize=quantize)
        classifies = "classifier.weight" in graph.names
        hidden = graph.embeddings()
        layers = config["num_hidden_layers"]
        for number in range(layers):
            first_only = classifies and number == layers - 1
            hidden = graph.layer(hidden, f"encoder.layer.{number}", first_only=first_only)
        if classifies:
            pooled = graph.op("Tanh", graph.exact_linear(hidden, "pooler.dense"))
            hidden = graph.exact_linear(pooled, "classifier")
        return graph.serialise(hidden)


class _Graph:
    def __init__(self, tensors: Any, config: dict[str, Any], *, quantize: bool) -> None:
        self.names = {name.removeprefix("bert."): name for name in tensors.keys()}  # noqa: SIM118
        self._tensors = tensors
        self._quantize = quantize
        self._heads = config["num_attention_heads"]
        self._epsilon = config.get("layer_norm_eps", 1e-12)
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [self._constant(each) if isinstance(each, np.ndarray) else each for each in inputs]
        output = f"{kind}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def embeddings(self) -> str:
        words = self._weight("embeddings.word_embeddings.weight")
        looked_up = self.op(
            "Gather", words.astype(np.float16) if self._quantize else words, "input_ids"
        )
        types = self._weight("embeddings.token_type_embeddings.weight")
        positions = self.op(
            "Slice",
            self._weight("embeddings.position_embeddings.weight"),
            np.array([0]),
            self.op("Shape", "input_ids", start=1),
        )
        return self._add_and_norm(
            self.op("Cast", looked_up, to=TensorProto.FLOAT),
            self.op("Add", self.op("Gather", types, "token_type_ids"), positions),
            "embeddings",
        )

    def layer(self, hidden: str, name: str, *, first_only: bool) -> str:
        keys = self._linear(hidden, f"{name}.attention.self.key")
        values = self._linear(hidden, f"{name}.attention.self.value")
        if first_only:  # A classifier reads the first token alone: skip the others' last layer.
            hidden = self.op("Gather", hidden, np.array([0]), axis=1)
        queries = self._linear(hidden, f"{name}.attention.self.query")
        attended = self.op(
            "MultiHeadAttention", queries, keys, values, num_heads=self._heads, domain=_FUSED
        )
        attended = self._linear(attended, f"{name}.attention.output.dense")
        hidden = self._add_and_norm(attended, hidden, f"{name}.attention.output")
        inner = self.op("Gelu", self._linear(hidden, f"{name}.intermediate.dense"), domain=_FUSED)
        outer = self._linear(inner, f"{name}.output.dense")
        return self._add_and_norm(outer, hidden, f"{name}.output")

    def exact_linear(self, value: str, name: str) -> str:
        product = self.op("MatMul", value, self._weight(f"{name}.weight").T)
        return self.op("Add", product, self._weight(f"{name}.bias"))

    def serialise(self, output: str) -> bytes:
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
            for name in ("input_ids", "token_type_ids")
        ]
        result = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        graph = helper.make_graph(self._nodes, "bert", inputs, [result], self._constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        return bytes(
            helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()
        )

    def _linear(self, value: str, name: str) -> str:
        if not self._quantize:
            return self.exact_linear(value, name)
        weight = self._weight(f"{name}.weight").T
        scale = np.maximum(np.abs(weight).max(axis=0), 1e-8) / _WEIGHT_RANGE
        rounded = np.round(weight / scale).astype(np.int8)
        bias = self._weight(f"{name}.bias")
        return self.op("DynamicQuantizeMatMul", value, rounded, scale, "", bias, domain=_FUSED)

    def _add_and_norm(self, value: str, residual: str, name: str) -> str:
        return self.op(
            "LayerNormalization",
            self.op("Add", value, residual),
            self._weight(f"{name}.LayerNorm.weight"),
            self._weight(f"{name}.LayerNorm.bias"),
            epsilon=self._epsilon,
        )

    def _weight(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self._tensors.get_tensor(self.names[name]), dtype=np.float32)

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name
