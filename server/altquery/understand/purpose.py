"""What a query's category and Broder type mean for its search."""

from altquery.understand.broder import BroderClassifier
from altquery.understand.broder_cues import Broder
from altquery.understand.intent import Intent, IntentClassifier
from altquery.vet.privacy import Privacy

CONFIDENT = 0.7
NAVIGATIONAL_CAUTION = 0.5


async def confident_intent(
    classifier: IntentClassifier, privacy: Privacy, text: str, tenant: str
) -> Intent | None:
    confident = (intent for intent in await classifier.classify(text) if intent.confidence >= CONFIDENT)
    return next((intent for intent in confident if privacy.shows_label(intent.label, tenant)), None)


async def caution(classifier: BroderClassifier, text: str) -> float:
    """Someone who wants one known place is helped least by other words."""
    kind, _ = await classifier.classify(text)
    return NAVIGATIONAL_CAUTION if kind is Broder.NAVIGATIONAL else 1.0
