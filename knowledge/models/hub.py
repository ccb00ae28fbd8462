"""Turn a model's name on the Hugging Face hub, or its folder, into files ready to run."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import structlog
from filelock import FileLock
from safetensors import SafetensorError

from knowledge import scratch
from knowledge.document import digest
from knowledge.errors import ModelError
from knowledge.network import connect_model_hub

log = structlog.get_logger()

_RECIPE = 1  # Raise it when `bert.py` builds another graph, so that prepared copies are rebuilt.
_ENGLISH_VOCABULARIES = (28996, 30522, 30527, 50265, 50368)  # BERT, MPNet, RoBERTa, ModernBERT.


@dataclass(frozen=True)
class Card:
    """What is known about a prepared model."""

    fingerprint: str
    max_tokens: int
    english_only: bool
    first_token_pooling: bool
    query_prefix: str
    passage_prefix: str


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "footnote"


def folder_of(model: str, *, quantize: bool) -> Path:
    """Where the prepared model is kept. A folder's model is prepared again when a file changes."""
    files = sorted(Path(model).rglob("*")) if Path(model).is_absolute() else []
    stamps = [file.stat().st_mtime_ns for file in files if file.is_file()]
    key = digest(model, stamps, quantize, _RECIPE)[:12]
    return cache_folder() / "models" / f"{Path(model).name}-{key}"


def prepare(model: str, *, quantize: bool) -> tuple[Path, Card]:
    """Return a folder with model.onnx and tokenizer.json. Only the first call needs a network."""
    try:
        folder = folder_of(model, quantize=quantize)
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{folder}.lock"), scratch.folder(folder.parent) as temp:
                if not folder.exists():
                    _build(model, temp / "model", quantize=quantize)
                    (temp / "model").rename(folder)
    except (LookupError, SafetensorError, TypeError, ValueError) as error:
        raise ModelError(
            f"The model {model} could not be prepared ({error}). If its files are only half "
            f"written, {_fetch_again(model)}"
        ) from error
    except OSError as error:
        raise ModelError(
            f"The model {model} could not be prepared: {error}. {cache_folder()} must be writable "
            "and have room. XDG_CACHE_HOME moves it."
        ) from error
    try:
        return folder, Card(**json.loads((folder / "card.json").read_text()))
    except (OSError, TypeError, ValueError) as error:
        raise damaged(model, folder, error) from error


def damaged(model: str, folder: Path, error: Exception) -> ModelError:
    return ModelError(
        f"The prepared copy of the model {model} does not load, and may be half written ({error}). "
        f"Delete {folder}, and it is prepared again. If that does not help, {_fetch_again(model)}"
    )


def _fetch_again(model: str) -> str:
    if Path(model).is_absolute():
        return f"copy the model to {model} again."
    from huggingface_hub.constants import HF_HUB_CACHE

    download = Path(HF_HUB_CACHE, f"models--{model.replace('/', '--')}")
    return f"delete {download}, and it is downloaded again."


def _build(model: str, target: Path, *, quantize: bool) -> None:
    from knowledge.models import architectures

    find = _finder(model)

    def read(name: str) -> dict[str, Any]:
        path = find(name)
        return dict(json.loads(path.read_text(encoding="utf-8"))) if path else {}

    config, tokenizer = read("config.json"), find("tokenizer.json")
    if not config or not tokenizer:
        raise ModelError(f"The model {model} lacks config.json or tokenizer.json.")
    target.mkdir()
    shutil.copyfile(tokenizer, target / "tokenizer.json")
    if architectures.can_build(config) and (weights := find("model.safetensors")):
        architectures.build(weights, config, target / "model.onnx", quantize=quantize)
    elif weights := find("onnx/model.onnx") or find("model.onnx"):
        shutil.copyfile(weights, target / "model.onnx")
    else:
        raise ModelError(
            f"The model {model} has neither onnx/model.onnx nor a BERT, MPNet or DeBERTa v3 "
            "encoder's model.safetensors. Choose another in [models]."
        )
    prompts = read("config_sentence_transformers.json").get("prompts") or {}
    if not prompts and "e5-" in Path(model).name:  # The E5 family needs these, and lists none.
        prompts = {"query": "query: ", "passage": "passage: "}
    with weights.open("rb") as file:
        fingerprint = hashlib.file_digest(file, "sha256").hexdigest()[:12]
    card = Card(
        fingerprint=fingerprint,
        max_tokens=read("sentence_bert_config.json").get("max_seq_length")
        or min(config.get("max_position_embeddings", 512), 512),
        english_only=config.get("vocab_size") in _ENGLISH_VOCABULARIES,
        first_token_pooling=bool(read("1_Pooling/config.json").get("pooling_mode_cls_token")),
        query_prefix=prompts.get("query", ""),
        passage_prefix=prompts.get("passage") or prompts.get("document", ""),
    )
    (target / "card.json").write_text(json.dumps(asdict(card)))


def _finder(model: str) -> Callable[[str], Path | None]:
    """Return a function that gives the local path of one of the model's files, if it has it."""
    if Path(model).is_absolute():
        if not Path(model).is_dir():
            raise ModelError(f"The model folder {model} does not exist. Correct it in [models].")
        return lambda name: Path(model, name) if Path(model, name).is_file() else None

    import huggingface_hub

    def from_hub(call: Callable[..., Any], *arguments: str, **options: Any) -> Any:
        try:
            connect_model_hub()
            return call(model, *arguments, **options)
        except Exception as error:  # The hub's client lets its HTTP library's errors through.
            cause = (str(error).strip() or type(error).__name__).splitlines()[0]
            raise ModelError(
                f"The model {model} could not be downloaded ({cause}). Check its name and the "
                "network, or copy it to a folder and name that folder in [models]."
            ) from error

    def from_hubs_cache(name: str) -> Path | None:
        found = huggingface_hub.try_to_load_from_cache(model, name)
        return Path(found) if isinstance(found, str) else None

    try:
        listed = [
            each.rfilename for each in from_hub(huggingface_hub.model_info, timeout=15).siblings
        ]
    except ModelError:
        if from_hubs_cache("tokenizer.json"):  # Offline, but another program has fetched it.
            return from_hubs_cache
        raise
    log.info("downloading a model, once", model=model)
    return lambda name: (
        Path(from_hub(huggingface_hub.hf_hub_download, name)) if name in listed else None
    )
