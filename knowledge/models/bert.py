"""Build an ONNX graph from a BERT encoder's safetensors weights, with no PyTorch.

The graph takes one unpadded sequence, so it needs no attention mask.
"""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

_FUSED = "com.microsoft"
# Without VNNI, x86 adds pairs of uint8 * int8 products in 16 bits. Full-range weights overflow.
_WEIGHT_RANGE = 63


class BertGraph:
    """Its relatives, MPNet and DeBERTa, differ only in how they mark a token's position."""

    renamed: ClassVar[dict[str, str]] = {}
    """What a relative calls the parts of a BERT model."""
    has_outliers = False
    """A few tokens dwarf the rest. On one int8 scale for all, a tenth of a vector is lost."""
    head_width_factor = 1
    """Attention is divided by the root of a head's width times this."""
    pooler_activation = "Tanh"

    def __init__(self, tensors: Any, config: dict[str, Any], *, quantize: bool) -> None:
        prefix = config["model_type"].partition("-")[0]
        self._names = {name.removeprefix(f"{prefix}."): name for name in tensors.keys()}  # noqa: SIM118
        for name, stored in list(self._names.items()):
            for in_bert, own in self.renamed.items():
                self._names[name.replace(own, in_bert)] = stored
        self.config = config
        self.heads: int = config["num_attention_heads"]
        self._tensors = tensors
        self._quantize = quantize
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def build(self) -> ModelProto:
        """Return a model that gives one vector per token or, for a classifier, its logits."""
        classifies = "classifier.weight" in self._names
        words = self.weight("embeddings.word_embeddings.weight")
        table = words.astype(np.float16) if self._quantize else words
        looked_up = self.op("Cast", self.op("Gather", table, "input_ids"), to=TensorProto.FLOAT)
        hidden = self._norm(self.with_positions(looked_up), "embeddings")
        layers = self.config["num_hidden_layers"]
        for number in range(layers):
            # A relative's attention bias has a row for every token.
            first_only = classifies and number == layers - 1 and type(self) is BertGraph
            hidden = self._layer(hidden, f"encoder.layer.{number}", first_only=first_only)
        if classifies:
            domain = _FUSED if self.pooler_activation == "Gelu" else ""
            first = self.op("Gather", hidden, np.array([0]), axis=1)
            pooled = self._exact_linear(first, "pooler.dense")
            pooled = self.op(self.pooler_activation, pooled, domain=domain)
            hidden = self._exact_linear(pooled, "classifier")
        return self._model(hidden)

    def with_positions(self, words: str) -> str:
        types = self.weight("embeddings.token_type_embeddings.weight")
        positions = self.for_each_token(self.weight("embeddings.position_embeddings.weight"))
        added = self.op("Add", self.op("Gather", types, "token_type_ids"), positions)
        return self.op("Add", words, added)

    def attention_bias(self, queries: str, keys: str, layer: str) -> str | None:
        """What is added to each head's attention, for each pair of tokens."""
        return None

    def for_each_token(self, table: NDArray[Any], axes: int = 1) -> str:
        """The table's first rows, one for each token. With two `axes`, its first columns too."""
        length = self.op("Shape", "input_ids", start=1)
        ends = self.op("Concat", *[length] * axes, axis=0)
        return self.op("Slice", table, np.zeros(axes, np.int64), ends)

    def op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [self._constant(each) if isinstance(each, np.ndarray) else each for each in inputs]
        output = f"{kind}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def weight(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self._tensors.get_tensor(self._names[name]), dtype=np.float32)

    def _layer(self, hidden: str, name: str, *, first_only: bool) -> str:
        keys = self._linear(hidden, f"{name}.attention.self.key")
        values = self._linear(hidden, f"{name}.attention.self.value")
        if first_only:  # A classifier reads the first token alone: skip the others' last layer.
            hidden = self.op("Gather", hidden, np.array([0]), axis=1)
        queries = self._linear(hidden, f"{name}.attention.self.query")
        bias = self.attention_bias(queries, keys, name)
        width = self.config["hidden_size"] // self.heads
        attended = self.op(
            "MultiHeadAttention",
            queries,
            keys,
            values,
            *(("", "", bias) if bias else ()),
            num_heads=self.heads,
            scale=(width * self.head_width_factor) ** -0.5,
            domain=_FUSED,
        )
        attended = self._linear(attended, f"{name}.attention.output.dense")
        hidden = self._norm(self.op("Add", attended, hidden), f"{name}.attention.output")
        inner = self.op("Gelu", self._linear(hidden, f"{name}.intermediate.dense"), domain=_FUSED)
        outer = self._linear(inner, f"{name}.output.dense")
        return self._norm(self.op("Add", outer, hidden), f"{name}.output")

    def _exact_linear(self, value: str, name: str) -> str:
        product = self.op("MatMul", value, self.weight(f"{name}.weight").T)
        return self.op("Add", product, self.weight(f"{name}.bias"))

    def _linear(self, value: str, name: str) -> str:
        if not self._quantize:
            return self._exact_linear(value, name)
        weight = self.weight(f"{name}.weight").T
        scale = np.maximum(np.abs(weight).max(axis=0), 1e-8) / _WEIGHT_RANGE
        rounded = np.round(weight / scale).astype(np.int8)
        bias = self.weight(f"{name}.bias")
        if not self.has_outliers:
            return self.op("DynamicQuantizeMatMul", value, rounded, scale, "", bias, domain=_FUSED)
        peaks = self.op("ReduceMax", self.op("Abs", value), axes=[-1])
        levelled = self.op("Div", value, peaks)
        product = self.op("DynamicQuantizeMatMul", levelled, rounded, scale, domain=_FUSED)
        return self.op("Add", self.op("Mul", product, peaks), bias)

    def _norm(self, value: str, name: str) -> str:
        return self.op(
            "LayerNormalization",
            value,
            self.weight(f"{name}.LayerNorm.weight"),
            self.weight(f"{name}.LayerNorm.bias"),
            epsilon=self.config.get("layer_norm_eps", 1e-12),
        )

    def _model(self, output: str) -> ModelProto:
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
            for name in ("input_ids", "token_type_ids")
        ]
        result = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        graph = helper.make_graph(self._nodes, "bert", inputs, [result], self._constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8)

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name
