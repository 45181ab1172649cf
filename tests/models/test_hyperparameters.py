import pytest

from bv_mlflow.models.hyperparameters import show


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("api_key", "s3cret"),
        ("embed__openaiApiKey", "s3cret"),
        ("HF_TOKEN", "s3cret"),
        ("db_password", b"s3cret"),
        ("auth", ("ann", "s3cret")),
        ("url", "postgresql://ann:s3cret@host/db"),
        ("url", "https://host/data?sig=s3cret"),
        ("connection", "Server=host;Uid=ann;Pwd=s3cret;"),
        ("kw_args", {"options": {"aws_secret_access_key": "s3cret"}}),
        ("headers", [("X-Anything", "Bearer s3cret-and-more")]),
        ("client", "Client(region='eu', token='s3cret')"),
    ],
)
def test_a_secret_is_masked(name, value):
    assert "s3cret" not in show(name, value)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("token_pattern", r"\w+"),
        ("max_tokens", 9),
        ("key_column", "user"),
        ("api_key", None),
        ("monkey", "yes"),
        ("uri", "s3://a/b"),
    ],
)
def test_what_only_looks_like_one_is_not(name, value):
    assert show(name, value) == str(value)
