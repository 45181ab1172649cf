"""From the two terms to a verdict."""

from ..results.verdict import Verdict
from ..stats.terms import Terms, negligible
from ..stats.uncertain import Uncertain
from ..values import number

HIGH_OF_LOSS = 0.15
HIGH_OF_OTHER = 0.4
CLEARLY_LOW, CLEARLY_HIGH = 0.05, 0.4


def judge(terms: Terms, bias_above: Uncertain, constant_loss: float, target_loss: float | None) -> tuple[Verdict, str]:
    """The verdict, and the reason in a sentence."""
    loss, variance = terms.expected_loss.value, terms.variance.value
    if target_loss is not None and loss <= target_loss:
        return Verdict.BALANCED, f"The loss, {number(loss)}, meets the target of {number(target_loss)}."
    if loss <= negligible(constant_loss):
        return Verdict.BALANCED, "The loss is negligible beside that of a constant prediction."

    bias_share, bias = bias_above / Uncertain(loss), bias_above.value
    high_bias = bias >= max(HIGH_OF_LOSS * loss, HIGH_OF_OTHER * variance)
    high_variance = variance >= max(HIGH_OF_LOSS * loss, HIGH_OF_OTHER * bias)
    for name, share, other in (("Removable bias", bias_share, variance), ("Variance", terms.variance_share, bias)):
        low, high = share.interval()
        if low < CLEARLY_LOW and high > max(CLEARLY_HIGH, other / loss):
            return Verdict.INCONCLUSIVE, (
                f"{name} could be anywhere from {max(low, 0):.0%} to {min(high, 1):.0%} of the loss. "
                "More test rows would settle it: four times as many halve that range."
            )

    shares = f"Removable bias is {min(bias / loss, 1):.0%} of the loss and variance {variance / loss:.0%}"
    verdict, meaning = {
        (True, False): (Verdict.UNDERFIT, "the model misses structure that is there to learn"),
        (False, True): (Verdict.OVERFIT, "its predictions depend too much on which rows it was trained on"),
        (True, True): (Verdict.BOTH, f"both matter, and {'bias' if bias > variance else 'variance'} comes first"),
        (False, False): (Verdict.BALANCED, "the rest is noise, as far as any learner tried can tell"),
    }[high_bias, high_variance]
    return verdict, f"{shares}: {meaning}."
