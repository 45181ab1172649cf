"""What the report on a search's trials says."""

from ..results.trials import Trial, TrialComparison
from ..values import capital, literal, number, share
from . import advice
from .charts import term_labels
from .content import notes_section, scope
from .document import Block, Bullets, Cell, Document, Section, Table, Text, first_and_rest, with_interval
from .key import key
from .shapes import Axis, Mark, Plot, Series

ROWS_SHOWN = 10
SKIPPED_SHOWN = 5
KEY = (
    "Trials are ranked by their loss on left-out training rows. The test rows only measure them.",
    "The frontier holds the trials that no other beats in both terms. The simplest is the one with the least variance.",
)


def of_trials(comparison: TrialComparison) -> Document:
    trials, analysis = comparison.trials, comparison.analysis
    result = analysis.diagnosis.basis

    def row(trial: Trial) -> tuple[str | Cell, ...]:
        terms = f"bias {number(trial.bias_squared)}, variance {number(trial.variance)}"
        behind = with_interval(trial.behind_best) if trial is not comparison.best else Cell("best")
        return _named(trial), behind, Cell(number(trial.metrics["bv/expected_loss"]), terms), trial.verdict

    header = ("Trial", "Behind the best", f"{capital(result.loss_title)} on the test rows", "Verdict")
    table = Table(header, list(map(row, trials)), (1, 2), [at for at, trial in enumerate(trials) if trial.is_like_best])
    picks = [("Best", comparison.best), ("Simplest", comparison.simplest)][: 1 + (comparison.simplest is not trials[0])]
    skipped = Table(("Run", "Why not"), [(Cell(s.name, link=s.url), s.reason) for s in comparison.skipped])
    sections = [
        *notes_section(comparison.notes),
        Section("Bias against variance", [_frontier(comparison)], half=True),
        Section("What drives each term", _drivers(comparison), brief=True, half=True),
        Section("Which to take", [Table(("Pick", "Trial"), [(label, _named(t)) for label, t in picks])], brief=True),
        *first_and_rest(
            "Ranking", table, ROWS_SHOWN, [Text("The shaded ones cannot be told from the best.", minor=True)]
        ),
        Section(f"What to try on {comparison.best.name}", advice.what_to_try(analysis.diagnosis), brief=True),
        *(first_and_rest("Runs that were not measured", skipped, SKIPPED_SHOWN) if comparison.skipped else ()),
        key(*KEY),
    ]
    subtitle = scope(result, int(sum(trial.metrics["bv/n_refits"] for trial in trials)))
    return Document(f"Trials of {comparison.title}", subtitle, None, conclusion(comparison), sections, comparison.url)


def conclusion(comparison: TrialComparison) -> str:
    best, simplest, trials = comparison.best, comparison.simplest, comparison.trials
    words = [f"{best.name} is the best of {len(trials):,} trials by {comparison.measure} (verdict: {best.verdict})."]
    if n_alike := sum(trial.is_like_best for trial in trials) - 1:
        others = "One other" if n_alike == 1 else f"{n_alike:,} others"
        words.append(f"{others} cannot be told from it, and the simplest of them all is {simplest.name}.")
    elif len(trials) > 1:
        words.append(f"The next, {trials[1].name}, is {share(trials[1].behind_best.value)} behind, beyond chance.")
    if comparison.skipped:
        words.append(f"{len(comparison.skipped):,} of the runs could not be measured.")
    return " ".join(words)


def _named(trial: Trial) -> Cell:
    short = [name.rpartition("__")[2] for name in trial.hyperparameters]
    names = short if len(set(short)) == len(short) else list(trial.hyperparameters)
    values = [f"{v:.3g}" if isinstance(v := literal(text), float) else text for text in trial.hyperparameters.values()]
    return Cell(trial.name, ", ".join(map("{}={}".format, names, values)), trial.url)


def _frontier(comparison: TrialComparison) -> Plot:
    trials, labels = comparison.trials, term_labels(comparison.analysis.diagnosis.basis)

    def points(chosen: list[Trial]) -> list[tuple[float, float]]:
        return sorted((trial.variance, trial.bias_squared) for trial in chosen)

    series = [
        Series("noise", "worse than the best", points([trial for trial in trials if not trial.is_like_best]), "none"),
        Series("loss", "as good as the best", points([trial for trial in trials if trial.is_like_best]), "none"),
        Series("loss", "frontier", points([trial for trial in trials if trial.is_on_frontier]), "dashed"),
    ]
    picks = {comparison.simplest.run_id: ("simplest", comparison.simplest), trials[0].run_id: ("best", trials[0])}
    return Plot(
        "Bias against variance, for each trial",
        Axis.around("variance", [trial.variance for trial in trials]),
        Axis.around(labels["bias_squared"], [trial.bias_squared for trial in trials]),
        [each for each in series if each.points],
        [Mark(label, trial.variance, trial.bias_squared) for label, trial in picks.values()],
        file="frontier",
    )


def _drivers(comparison: TrialComparison) -> list[Block]:
    if not comparison.drivers:
        return [Text("No one hyperparameter moves either term beyond chance. More trials may show one.")]
    names = {"bias_squared": "Bias", "variance": "Variance"}
    items = [
        Cell(driver.hyperparameter, f"{names[driver.term]} {driver.direction}, which explains {share(driver.share)}.")
        for driver in comparison.drivers
    ]
    return [Bullets(items), Text("The shares are of the differences between the trials, in ranks.", minor=True)]
