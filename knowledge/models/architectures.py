"""The encoders whose ONNX graph is built here: BERT, and its relatives MPNet and DeBERTa v3."""

import shutil
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import onnx
from safetensors import safe_open

from knowledge.models.bert import BertGraph

_MPNET_FIRST_POSITION = 2
_MPNET_FARTHEST = 128
_DEBERTA_V3 = {
    "relative_attention": True,
    "share_att_key": True,
    "position_biased_input": False,
    "norm_rel_ebd": "layer_norm",
    "type_vocab_size": 0,
}


def can_build(config: dict[str, Any]) -> bool:
    kind = config.get("model_type")
    if kind == "deberta-v2":  # Version 3 goes by that name too.
        is_v3 = all(config.get(key) == value for key, value in _DEBERTA_V3.items())
        if not is_v3 or config.get("conv_kernel_size"):
            return False
    return kind in _GRAPHS and config.get("hidden_act") == "gelu"


def build(weights: Path, config: dict[str, Any], target: Path, *, quantize: bool) -> None:
    """The weights go in a file beside `target`. ONNX Runtime maps that, and so keeps no copy."""
    with safe_open(weights, "numpy") as tensors:
        model = _GRAPHS[config["model_type"]](tensors, config, quantize=quantize).build()
    onnx.save_model(model, target, save_as_external_data=True, location="weights")
    shutil.copymode(target, target.with_name("weights"))  # The library hides it from other users.


class _MPNetGraph(BertGraph):
    renamed: ClassVar[dict[str, str]] = {
        "attention.self.query": "attention.attn.q",
        "attention.self.key": "attention.attn.k",
        "attention.self.value": "attention.attn.v",
        "attention.output.dense": "attention.attn.o",
        "attention.output.LayerNorm": "attention.LayerNorm",
    }
    has_outliers = True

    def with_positions(self, words: str) -> str:
        table = self.weight("embeddings.position_embeddings.weight")
        return self.op("Add", words, self.for_each_token(table[_MPNET_FIRST_POSITION:]))

    def attention_bias(self, queries: str, keys: str, layer: str) -> str:
        return self._bias_by_distance

    @cached_property
    def _bias_by_distance(self) -> str:
        """Half of its buckets are for each direction. Near tokens have one each. Far ones share."""
        by_bucket = self.weight("encoder.relative_attention_bias.weight")
        positions = np.arange(self.config["max_position_embeddings"])
        offsets = positions - positions[:, None]
        exact, distances = len(by_bucket) // 4, np.abs(offsets)
        growth = np.log(np.maximum(distances, 1) / exact) / np.log(_MPNET_FARTHEST / exact)
        shared = np.minimum(exact + (growth * exact + 1e-6).astype(int), 2 * exact - 1)
        buckets = np.where(distances < exact, distances, shared) + (offsets > 0) * 2 * exact
        used = self.for_each_token(buckets.astype(np.int32), axes=2)
        return self.op("Gather", by_bucket.T[None], used, axis=2)


class _DebertaGraph(BertGraph):
    """Queries and keys also attend to each other's distance (He et al. 2021)."""

    renamed: ClassVar[dict[str, str]] = {
        f"attention.self.{part}": f"attention.self.{part}_proj"
        for part in ("query", "key", "value")
    }
    has_outliers = True
    head_width_factor = 3
    pooler_activation = "Gelu"

    def with_positions(self, words: str) -> str:
        return words

    def attention_bias(self, queries: str, keys: str, layer: str) -> str:
        by_query, by_key = self._buckets
        own = self._with_distances(queries, f"{layer}.attention.self.key", by_query)
        theirs = self._with_distances(keys, f"{layer}.attention.self.query", by_key)
        return self.op("Add", own, self.op("Transpose", theirs, perm=[0, 1, 3, 2]))

    def _with_distances(self, tokens: str, projection: str, buckets: str) -> str:
        """Each token's product with the projected vector of each other token's distance."""
        table = self.weight("encoder.rel_embeddings.weight")
        centred = table - table.mean(axis=1, keepdims=True)
        spread = np.sqrt(table.var(axis=1, keepdims=True) + self.config["layer_norm_eps"])
        normed = centred / spread * self.weight("encoder.LayerNorm.weight")
        normed += self.weight("encoder.LayerNorm.bias")
        projected = normed @ self.weight(f"{projection}.weight").T
        projected += self.weight(f"{projection}.bias")
        by_head = projected.reshape(len(table), self.heads, -1).transpose(1, 2, 0)
        by_head = by_head * (by_head.shape[1] * self.head_width_factor) ** -0.5
        split = self.op("Reshape", tokens, np.array([0, 0, self.heads, -1]))
        products = self.op("MatMul", self.op("Transpose", split, perm=[0, 2, 1, 3]), by_head)
        return self.op("GatherElements", products, buckets, axis=3)

    @cached_property
    def _buckets(self) -> tuple[str, str]:
        """For each pair of tokens and each head, by query and by key. Far tokens share one."""
        span, longest = self.config["position_buckets"], self.config["max_position_embeddings"]
        positions, exact = np.arange(longest), span // 2
        offsets = positions[:, None] - positions
        growth = np.log(np.maximum(np.abs(offsets), 1) / exact) / np.log((longest - 1) / exact)
        shared = np.sign(offsets) * (exact + np.ceil(growth * (exact - 1)))
        buckets = np.where(np.abs(offsets) <= exact, offsets, shared) + span
        used = self.for_each_token(np.clip(buckets, 0, 2 * span - 1).astype(np.int32), axes=2)
        by_query = self.op("Expand", used, np.array([1, self.heads, 1, 1]))
        return by_query, self.op("Transpose", by_query, perm=[0, 1, 3, 2])


_GRAPHS = {"bert": BertGraph, "mpnet": _MPNetGraph, "deberta-v2": _DebertaGraph}
