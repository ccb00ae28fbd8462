"""The baseline: Haystack's usual hybrid pipeline. It runs in an environment of its own.

Usage: python haystack_pipeline.py SET. It prints its timings as JSON.
"""

import json
import sys
import time
from pathlib import Path

from haystack import Document, Pipeline
from haystack.components.joiners import DocumentJoiner
from haystack.components.preprocessors import DocumentSplitter
from haystack.components.retrievers import InMemoryBM25Retriever, InMemoryEmbeddingRetriever
from haystack.document_stores.in_memory import InMemoryDocumentStore
from haystack_integrations.components.embedders.sentence_transformers import (
    SentenceTransformersDocumentEmbedder,
    SentenceTransformersTextEmbedder,
)
from haystack_integrations.components.rankers.sentence_transformers import (
    SentenceTransformersSimilarityRanker,
)

EMBEDDER = "sentence-transformers/all-mpnet-base-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
CANDIDATES = 20


def main(folder: Path) -> None:
    store = InMemoryDocumentStore()
    embedder = SentenceTransformersDocumentEmbedder(model=EMBEDDER, progress_bar=False)
    embedder.warm_up()

    started = time.perf_counter()
    pages = [
        Document(content=file.read_text(), meta={"id": str(file.relative_to(folder / "pages"))})
        for file in sorted(folder.glob("pages/**/*.md"))
    ]
    chunks = DocumentSplitter(split_by="word", split_length=200).run(pages)["documents"]
    store.write_documents(embedder.run(chunks)["documents"])
    indexing = time.perf_counter() - started

    pipeline = Pipeline()
    pipeline.add_component(
        "embed", SentenceTransformersTextEmbedder(model=EMBEDDER, progress_bar=False)
    )
    pipeline.add_component(
        "dense", InMemoryEmbeddingRetriever(document_store=store, top_k=CANDIDATES)
    )
    pipeline.add_component("bm25", InMemoryBM25Retriever(document_store=store, top_k=CANDIDATES))
    pipeline.add_component(
        "fuse", DocumentJoiner(join_mode="reciprocal_rank_fusion", top_k=CANDIDATES)
    )
    pipeline.add_component(
        "rerank", SentenceTransformersSimilarityRanker(model=RERANKER, top_k=CANDIDATES)
    )
    pipeline.connect("embed", "dense")
    pipeline.connect("dense", "fuse")
    pipeline.connect("bm25", "fuse")
    pipeline.connect("fuse", "rerank")
    pipeline.warm_up()

    milliseconds = []
    for line in (folder / "queries.jsonl").read_text().splitlines():
        text = json.loads(line)["text"]
        started = time.perf_counter()
        pipeline.run({"embed": {"text": text}, "bm25": {"query": text}, "rerank": {"query": text}})
        milliseconds.append((time.perf_counter() - started) * 1000)
    print(json.dumps({"indexing": indexing, "milliseconds": milliseconds}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
