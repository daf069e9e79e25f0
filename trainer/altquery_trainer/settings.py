"""The options of `altquery train`."""

from dataclasses import dataclass

from altquery.option import option


@dataclass(frozen=True)
class ModelSettings:
    seed: int = option(0, "Seeds every random choice.", at_least=0, at_most=2**32 - 1)
    validation_share: float = option(
        0.05, "Share of each model's data that decides when to stop early.", at_least=0.01, at_most=0.5
    )
    layers: int = option(1, "LSTM layers of the char-LSTM. More decode slower.", at_least=1, at_most=4)
    hidden_size: int = option(
        256, "Width of the char-LSTM. Wider completes better and decodes slower.", at_least=16, at_most=2048
    )
    unroll: int = option(64, "Characters that the char-LSTM learns across.", at_least=8, at_most=512)
    learning_rate: float = option(
        0.01, "Peak learning rate of the char-LSTM and seq2seq models.", at_least=1e-6, at_most=1
    )
    effort: float = option(
        1.0, "Scales every model's training steps. Lower is quicker and worse.", at_least=0.001
    )
    pretrained: str = option(
        "sentence-transformers/all-MiniLM-L6-v2",
        "Sentence encoder to start from: a Hugging Face name, a folder, or 'none' to stay offline.",
    )
