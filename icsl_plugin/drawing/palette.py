"""Colours, from Okabe and Ito's colour-blind-safe set. They read on white and on black."""

POSITIVE = "#1f83c4"
NEGATIVE = "#d55e00"
MATCHING = "#009e73"
REVERSED = "#cc79a7"
SIGNLESS = "#8a63c7"  # not of that set: it lies between the colours of the two signs
MIXED_SIGNS = MATCHING  # a comparison shows no signs, so the two never meet
HIGHLIGHT = "#e69f00"
MUTED = "#7a8490"
INK = "#1d2733"
NODE_FILL = "#f3f6fa"
NODE_BORDER = "#aab4c0"


def sign_colour(strength: float) -> str:
    return POSITIVE if strength > 0 else NEGATIVE if strength < 0 else MUTED


def opacity(share: float) -> float:
    """For a strength as a share of the strongest. Even the weakest differs from no edge."""
    return 0.18 + 0.82 * min(1.0, abs(share))
