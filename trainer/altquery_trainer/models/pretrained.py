"""A pretrained sentence encoder of the BERT family, from Hugging Face or a folder."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path

import torch
from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
from safetensors import SafetensorError
from safetensors.torch import load_file
from tokenizers import CompiledTokenizer, Tokenizer, Truncation
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from altquery.errors import BadInput, Unavailable
from altquery_trainer.models.loop import training_device
from altquery_trainer.models.pretrained_bert import Bert, BertConfig, from_checkpoint
from altquery_trainer.progress import say, track
from altquery_trainer.settings import ModelSettings

FILES = ("config.json", "tokenizer.json", "model.safetensors")
MAX_TOKENS = 128
TOKENS_PER_BATCH = 1024
CONNECT_SECONDS = 5


@dataclass(frozen=True)
class SentenceEncoder:
    bert: Bert
    tokenizer: CompiledTokenizer  # adds [CLS] and [SEP], never pads, and cuts at MAX_TOKENS
    tokenizer_json: str  # the same tokenizer, for a bundle

    @property
    def token_embeddings(self) -> Tensor:
        """[vocabulary, width], in the order of the tokenizer's ids."""
        return self.bert.tokens.weight

    def embed(self, texts: Sequence[str]) -> Tensor:
        """Unit vectors [texts, width]."""
        return F.normalize(self.layer_means(texts, slice(-1, None))[:, 0], dim=1)

    @torch.no_grad()
    def layer_means(self, texts: Sequence[str], layers: slice) -> Tensor:
        """The mean state of each text in some layers: [texts, layers, width]."""
        ids = [encoding.ids for encoding in self.tokenizer.encode_batch(list(texts))]
        means = torch.empty(len(ids), len(self.bert.layers[layers]), self.bert.tokens.embedding_dim)
        device = training_device()
        self.bert.to(device)
        for rows in track(list(_batches_by_length(ids)), "sentence vectors"):
            tokens = pad_sequence([torch.tensor(ids[row]) for row in rows], True, padding_value=-1)
            means[rows] = self.bert(tokens.to(device))[:, layers].cpu()
        self.bert.cpu()
        return means


def _batches_by_length(ids: Sequence[Sequence[int]]) -> Iterator[list[int]]:
    rows = sorted(range(len(ids)), key=lambda row: -len(ids[row]))
    start = 0
    while start < len(rows):
        size = TOKENS_PER_BATCH // len(ids[rows[start]])
        yield rows[start : start + size]
        start += size


def load_pretrained(name: str) -> SentenceEncoder | None:
    """None for "none", and when the default cannot be downloaded, so that training works offline."""
    if name.lower() == "none":
        return None
    if Path(name).is_dir():
        return _read(name, *(Path(name, file) for file in FILES))
    try:
        paths = [_download(name, file) for file in FILES]
    except Exception as error:  # the hub raises its HTTP client's errors too, and changes clients
        if name != ModelSettings.pretrained:
            raise Unavailable(
                f"--pretrained {name} is not a folder, and cannot be downloaded from Hugging Face: {error}"
            ) from error
        say(f"Cannot download {name}, so training goes on without it. --pretrained also takes a folder.")
        return None
    return _read(name, *paths)


def _download(name: str, file: str) -> Path:
    with suppress(FileNotFoundError):
        return Path(hf_hub_download(name, file, local_files_only=True))
    # A download retries a dead network for a long time. This fails at once.
    get_hf_file_metadata(hf_hub_url(name, file), timeout=CONNECT_SECONDS)
    return Path(hf_hub_download(name, file))


def _read(name: str, config_file: Path, tokenizer_file: Path, weights_file: Path) -> SentenceEncoder:
    try:
        saved = json.loads(config_file.read_bytes())
        if (saved["model_type"], saved["hidden_act"]) != ("bert", "gelu"):
            raise ValueError(f"its type is {saved['model_type']}, with {saved['hidden_act']}")
        config = BertConfig(**{field.name: saved[field.name] for field in fields(BertConfig)})
        bert = from_checkpoint(config, load_file(weights_file))
        tokenizer = Tokenizer.from_file(tokenizer_file)
    except (OSError, ValueError, KeyError, RuntimeError, SafetensorError) as error:
        raise BadInput(
            f"Cannot use --pretrained {name}: {error}. It must be a BERT model with {', '.join(FILES)}."
        ) from error
    tokenizer.padding = None
    tokenizer.truncation = Truncation(max_length=min(MAX_TOKENS, config.max_position_embeddings))
    return SentenceEncoder(bert, tokenizer.compile(), tokenizer.to_str())
