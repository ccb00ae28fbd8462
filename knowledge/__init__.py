"""The knowledge base: documents, who may read them, and search. It knows no wiki or chat."""
