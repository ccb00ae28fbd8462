"""Build an ONNX graph from a BERT or MPNet encoder's safetensors weights, with no PyTorch.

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
# What MPNet calls the parts of a BERT layer.
_IN_MPNET = {
    "attention.self.query": "attention.attn.q",
    "attention.self.key": "attention.attn.k",
    "attention.self.value": "attention.attn.v",
    "attention.output.dense": "attention.attn.o",
    "attention.output.LayerNorm": "attention.LayerNorm",
}
_MPNET_FIRST_POSITION = 2
_MPNET_FARTHEST = 128


def can_build(config: dict[str, Any]) -> bool:
    return config.get("model_type") in ("bert", "mpnet") and config.get("hidden_act") == "gelu"


def build(weights: Path, config: dict[str, Any], *, quantize: bool) -> bytes:
    """Return a model that gives one vector per token or, for a classifier, its logits."""
    with safe_open(weights, "numpy") as tensors:
        graph = _Graph(tensors, config, quantize=quantize)
        classifies = "classifier.weight" in graph.names
        hidden = graph.embeddings()
        bias = graph.distance_bias() if graph.is_mpnet else ""
        layers = config["num_hidden_layers"]
        for number in range(layers):
            first_only = classifies and number == layers - 1
            hidden = graph.layer(hidden, f"encoder.layer.{number}", bias, first_only=first_only)
        if classifies:
            pooled = graph.op("Tanh", graph.exact_linear(hidden, "pooler.dense"))
            hidden = graph.exact_linear(pooled, "classifier")
        return graph.serialise(hidden)


def _buckets(offsets: NDArray[np.int64], count: int) -> NDArray[np.int32]:
    """Half are for each direction. Near tokens have one each, and far ones share by logarithm."""
    exact, distances = count // 4, np.abs(offsets)
    growth = np.log(np.maximum(distances, 1) / exact) / np.log(_MPNET_FARTHEST / exact)
    shared = np.minimum(exact + (growth * exact + 1e-6).astype(int), 2 * exact - 1)
    return (np.where(distances < exact, distances, shared) + (offsets > 0) * 2 * exact).astype(
        np.int32
    )


class _Graph:
    def __init__(self, tensors: Any, config: dict[str, Any], *, quantize: bool) -> None:
        kind = config["model_type"]
        self.is_mpnet = kind == "mpnet"
        self.names = {name.removeprefix(f"{kind}."): name for name in tensors.keys()}  # noqa: SIM118
        for name, stored in list(self.names.items()) if self.is_mpnet else ():
            for in_bert, in_mpnet in _IN_MPNET.items():
                self.names[name.replace(in_mpnet, in_bert)] = stored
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
        table = self._weight("embeddings.position_embeddings.weight")
        added = self.op(
            "Slice",
            table[_MPNET_FIRST_POSITION:] if self.is_mpnet else table,
            np.array([0]),
            self.op("Shape", "input_ids", start=1),
        )
        if not self.is_mpnet:
            types = self._weight("embeddings.token_type_embeddings.weight")
            added = self.op("Add", self.op("Gather", types, "token_type_ids"), added)
        return self._add_and_norm(
            self.op("Cast", looked_up, to=TensorProto.FLOAT), added, "embeddings"
        )

    def distance_bias(self) -> str:
        """What MPNet adds to each head's attention, by how far apart two tokens are."""
        by_bucket = self._weight("encoder.relative_attention_bias.weight")
        positions = np.arange(len(self._weight("embeddings.position_embeddings.weight")))
        buckets = _buckets(positions - positions[:, None], len(by_bucket))
        length = self.op("Shape", "input_ids", start=1)
        used = self.op(
            "Slice", buckets, np.array([0, 0]), self.op("Concat", length, length, axis=0)
        )
        return self.op("Gather", by_bucket.T[None], used, axis=2)

    def layer(self, hidden: str, name: str, bias: str, *, first_only: bool) -> str:
        keys = self._linear(hidden, f"{name}.attention.self.key")
        values = self._linear(hidden, f"{name}.attention.self.value")
        if first_only:  # A classifier reads the first token alone: skip the others' last layer.
            hidden = self.op("Gather", hidden, np.array([0]), axis=1)
        queries = self._linear(hidden, f"{name}.attention.self.query")
        attended = self.op(
            "MultiHeadAttention",
            queries,
            keys,
            values,
            *(("", "", bias) if bias else ()),
            num_heads=self._heads,
            domain=_FUSED,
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
        if not self.is_mpnet:
            return self.op("DynamicQuantizeMatMul", value, rounded, scale, "", bias, domain=_FUSED)
        # A few of MPNet's tokens dwarf the rest. On one scale for all, a tenth of a vector is lost.
        peaks = self.op("ReduceMax", self.op("Abs", value), axes=[-1])
        levelled = self.op("Div", value, peaks)
        product = self.op("DynamicQuantizeMatMul", levelled, rounded, scale, domain=_FUSED)
        return self.op("Add", self.op("Mul", product, peaks), bias)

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
