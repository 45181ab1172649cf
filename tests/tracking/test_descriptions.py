from hypothesis import given
from hypothesis import strategies as st

from bv_mlflow.tracking.descriptions import LONGEST, with_paragraph

LINK = "#/runs/1?mode=x"


@given(st.text(min_size=1).filter(str.strip), st.integers(0, 400))
def test_whatever_is_typed_anywhere_survives_the_next_writing(typed, position):
    description = with_paragraph(with_paragraph("", "analysis", "Overfit. More.", LINK), "gate", "Rejected.", LINK)
    position = min(position, len(description))
    edited = f"{description[:position]}<{typed}>{description[position:]}"
    rewritten = with_paragraph(with_paragraph(edited, "analysis", "Balanced.", LINK), "gate", "Passed.", LINK)
    assert f"<{typed}>" in rewritten
    assert "Passed." in rewritten


def test_a_paragraph_replaces_its_own_kind_and_a_decision_comes_first():
    description = "Mine."
    for kind, text in (("analysis", "Overfit."), ("gate", "Rejected."), ("analysis", "Balanced."), ("gate", "Passed.")):
        description = with_paragraph(description, kind, text, LINK)
    assert [part.split()[0] for part in description.split("\n\n")] == ["Passed.", "Mine.", "Balanced."]


def test_our_text_gives_way_where_the_users_leaves_no_room():
    long = "Rejected: worse. " + "Because. " * 50
    shortened = with_paragraph("x" * 4800, "gate", long, LINK)
    assert (shortened.startswith("Rejected: worse. [Open"), shortened.endswith("x" * 4800)) == (True, True)
    assert with_paragraph("x" * LONGEST, "gate", long, LINK) == "x" * LONGEST
