"""The knowledge base: documents, who may read them, and search. It knows no wiki or chat."""

import os

# These libraries report to their makers unless told otherwise before they load. ONNX Runtime also
# stores an id for the machine. Every Footnote process imports this package first.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
