import pytest

from bv_mlflow.errors import redact


@pytest.mark.parametrize(
    ("text", "safe"),
    [
        ("at https://ann:s3cret@host:5000/a", "at https://host:5000/a"),
        ("postgresql://ann:s3/cr@et@host/db", "postgresql://host/db"),
        ("https://s3cret@host/repo.git", "https://host/repo.git"),
        ("https://host/data.csv?sig=s3cret&x=1 failed", "https://host/data.csv failed"),
        ("with url: /?token=s3cret/api", "with url: /"),
        ("Is it models:/m@champion? Yes.", "Is it models:/m@champion? Yes."),
    ],
)
def test_secrets_are_dropped_from_uris_and_nothing_else(text, safe):
    assert redact(text) == safe
