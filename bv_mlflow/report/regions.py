"""What a report says about where a model errs."""

from ..results.decomposition import Decomposition
from ..results.diagnosis import Diagnosis, Profile, Region
from ..values import capital, number
from . import charts
from .document import Bullets, Cell, Section, Table, Text, first_and_rest, with_interval

SLICES_SHOWN, FINDINGS_SHOWN = 5, 6
FEW_ROWS = 10


def slices(diagnosis: Diagnosis) -> list[Section]:
    return [section for profile in diagnosis.slices for section in _worst_first(profile, diagnosis.basis)]


def _worst_first(profile: Profile, result: Decomposition) -> list[Section]:
    """Slices of a few rows come last, since their loss is mostly chance."""
    regions = sorted(profile.regions, key=lambda region: (region.rows < FEW_ROWS, -_loss(region)))
    rows = [
        (
            Cell(region.label, f"{region.rows:,} rows"),
            with_interval(region.loss, number) if region.loss else number(_loss(region)),
            number(region.bias_squared),
            number(region.variance),
        )
        for region in regions
    ]
    marked = [at for at, region in enumerate(regions) if region.stands_out]
    header = ("Slice", capital(result.loss_title), capital(result.bias_label), "Variance")
    chance = "The shaded ones are worse beyond chance." if marked else "None is worse beyond chance."
    overall = Text(f"Over all rows it is {number(result.expected_loss)}. {chance}", minor=True)
    return first_and_rest(
        f"Worst slices by {profile.column}", Table(header, rows, (1, 2, 3), marked), SLICES_SHOWN, [overall]
    )


def _loss(region: Region) -> float:
    return region.loss.value if region.loss else region.bias_squared + region.variance


def where_it_errs(diagnosis: Diagnosis) -> list[Section]:
    result, sections = diagnosis.basis, []
    names = charts.term_labels(result)
    found = [
        f"Where {profile.column} is {region.label}, {names[term]} is {number(getattr(region, term))}, "
        f"against {number(getattr(result, term))} overall ({region.rows:,} rows)."
        for profile in diagnosis.features
        for region in profile.regions
        for term in region.stands_out
    ]
    if diagnosis.features:
        lead = Bullets(found[:FINDINGS_SHOWN]) if found else Text("No region stands out beyond chance.")
        sections.append(Section("Where it errs", [lead, *(charts.regions(p, result) for p in diagnosis.features)]))
    if diagnosis.unstable_rows:
        rows = [
            (
                Cell(row.row, ", ".join(f"{name} = {value}" for name, value in row.features.items())),
                number(row.bias_squared),
                number(row.variance),
            )
            for row in diagnosis.unstable_rows
        ]
        table = Table(("Test row", capital(result.bias_label), "Variance"), rows, numeric=(1, 2))
        sections.append(Section("Least stable test rows", [table], folded=True))
    return sections
