"""The tensors of a beam search, which the server and the exported decoders must agree on.

beams     [width, 2 + length + state]   rank, log-probability, the last symbols, the model's state
controls  [2 + results]                 temperature, seed, the best ranks finished so far
finished  [results, 3 + length]         rank, log-probability, steps into this call, the last symbols

Texts are ordered by rank: the log-probability, or a noisy form of it when sampling.
"""

from dataclasses import dataclass

PADDING, END, START, UNKNOWN = range(4)
RESERVED_SYMBOLS = 4

DEAD = -1e9  # the rank of an empty row; finite, so that arithmetic on it gives no NaN


@dataclass(frozen=True)
class BeamShape:
    width: int  # beams kept at each step
    length: int  # the most steps in all, the end mark's included
    steps: int  # taken by one call
    results: int  # the most texts that a request can get
    state: int  # floats of model state in a beam
