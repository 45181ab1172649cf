"""The few words that a report cannot do without."""

from .document import Bullets, Section

TERMS = [
    "A refit is the same model, trained again on some or all of the training rows.",
    "Variance is the part of the loss that comes from which rows the model happened to be trained on.",
    "Bias is the part that would remain however lucky those rows were. It includes the noise, which no model removes.",
    "The noise floor is the lowest bias that any learner showed. What lies above it is removable.",
    "A range under a figure is its 95% interval. A change is within chance if its range includes 0.",
]
SERVED = (
    "As served means the registered model's own predictions. When refitted means those of its refits on all the "
    "training rows."
)


def key(*more: str) -> Section:
    return Section("Key", [Bullets([*TERMS, *more])])
