"""Everything that a bundle holds. A part is None when training had no input for it."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from altquery.bundle.documents import Documents
from altquery.bundle.past_queries import PastQueries
from altquery.bundle.report import TrainingReport
from altquery.bundle.weights import Weights
from altquery.compose.target import Target
from altquery.decode.alphabet import Alphabet
from altquery.decode.lexicon import Lexicon
from altquery.hosts.protocol import ExportedModel
from altquery.spell.table import SpellingTable
from altquery.suggest.table import Suggestions
from altquery.tasks.model import TaskModel
from altquery.understand.broder import BroderPart
from altquery.understand.intent import IntentPart
from altquery.understand.pieces import Pieces
from altquery.vet.privacy import Privacy


@dataclass(frozen=True)
class Parts:
    privacy: Privacy
    weights: Weights
    target: Target | None = None
    documents: Documents | None = None
    spelling: SpellingTable | None = None
    past: PastQueries | None = None
    pieces: Pieces | None = None
    alphabet: Alphabet | None = None
    lexicon: Lexicon | None = None
    intent: IntentPart | None = None
    broder: BroderPart | None = None
    tasks: TaskModel | None = None
    suggestions: Suggestions | None = None


@dataclass(frozen=True)
class Bundle:
    parts: Parts
    models: dict[str, ExportedModel]
    report: TrainingReport = field(default_factory=TrainingReport)
    settings: dict[str, Any] = field(default_factory=dict)  # what it was trained with
    id: str = ""  # given when it is written
    created: datetime = field(default_factory=lambda: datetime.now(UTC))
