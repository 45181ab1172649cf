"""From the two terms to a verdict."""

import numpy as np

from ..results.remedy import Remedy
from ..results.verdict import Verdict
from ..stats.terms import Terms, negligible
from ..values import number, share
from .floor import Floor

HIGH = 0.15
"""As a share of the yardstick."""
HIGH_OF_OTHER = 0.4
CLEARLY_LOW, CLEARLY_HIGH = 0.05, 0.4
LEAST_TO_LEARN = 0.03
"""As a share of the loss. Less than this cannot be told from nothing."""
BEYOND_CHANCE = 0.6
"""The confidence of a two-sided interval that must lie above 0."""
MEANINGS = {
    Verdict.UNDERFIT: "the model misses structure that is there to learn",
    Verdict.OVERFIT: "its predictions depend too much on which rows it was trained on",
    Verdict.BALANCED: "the rest is noise, as far as any learner tried can tell",
}


def judge(
    terms: Terms, title: str, floor: Floor, constant_loss: float, target_loss: float | None, best: Remedy | None = None
) -> tuple[Verdict, str]:
    """The verdict, and the reason in a sentence. `title` names the loss, and `best` is the remedy that gained most."""
    loss, variance, bias = terms.expected_loss.value, terms.variance.value, floor.bias_above.value
    if target_loss is not None and loss <= target_loss:
        return Verdict.BALANCED, f"The {title}, {number(loss)}, meets the target of {number(target_loss)}."
    if loss <= negligible(constant_loss):
        return Verdict.BALANCED, f"The {title} is negligible beside that of a constant prediction."

    # Where the loss is mostly noise, a model that has learnt nothing is within a few percent of the best.
    yardstick = float(np.clip(constant_loss - floor.value, LEAST_TO_LEARN * loss, loss))
    for name, term, other in (("Removable bias", floor.bias_above, variance), ("Variance", terms.variance, bias)):
        low, high = term.interval()
        if low < CLEARLY_LOW * loss and high > max(CLEARLY_HIGH * loss, other):
            return Verdict.INCONCLUSIVE, (
                f"{name} could be anywhere from {max(low / loss, 0):.0%} to {min(high / loss, 1):.0%} of the {title}. "
                "More test rows would settle it: four times as many halve that range."
            )

    high_bias = (
        bias >= max(HIGH * yardstick, HIGH_OF_OTHER * variance) and floor.bias_above.interval(BEYOND_CHANCE)[0] > 0
    )
    high_variance = variance >= max(HIGH * yardstick, HIGH_OF_OTHER * bias)
    shares = f"Removable bias is {share(bias / loss)} of the {title} and variance {share(variance / loss)}"
    if HIGH * yardstick <= max(bias, variance) < HIGH * loss:  # else the reader would take it for small
        shares += f", where all that there is to learn is {share(yardstick / loss)}"
    if high_bias and high_variance:
        return Verdict.BOTH, f"{shares}: both matter, and {'bias' if bias > variance else 'variance'} comes first."

    if high_bias or high_variance:
        verdict = Verdict.UNDERFIT if high_bias else Verdict.OVERFIT
        return verdict, f"{shares}: {MEANINGS[verdict]}."

    # A model is not balanced if a change was seen to take this much off its loss.
    if best and best.loss_interval and not best.measure and -best.loss_interval[1] * loss >= HIGH * yardstick:
        lowers_bias = (best.bias_change or 0) * terms.bias_squared.value < (best.variance_change or 0) * variance
        verdict = Verdict.UNDERFIT if lowers_bias else Verdict.OVERFIT
        return (
            verdict,
            f"{shares}, yet a remedy takes {share(-(best.loss_change or 0))} off it: {MEANINGS[verdict]}.",
        )
    return Verdict.BALANCED, f"{shares}: {MEANINGS[Verdict.BALANCED]}."
