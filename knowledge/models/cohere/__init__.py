"""Cohere's embedder, reranker and chat model."""
