from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from playwright.sync_api import expect
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeRegressor
from support import linear, split, table

import bv_mlflow
from bv_mlflow import Analysis, BadInput
from bv_mlflow.report import pages

HOSTILE = "=1+1 <script>window.ran=1<"
COLUMN = "$\\x$ | [bold]<script>window.ran=1</script>"


def test_results_draw_on_given_axes_and_show_in_a_notebook():
    diagnosis = bv_mlflow.diagnose(DecisionTreeRegressor(), **split(linear), n_resamples=2, remedy_fits=0)
    result, axes = diagnosis.decomposition, Figure().subplots(3)
    assert result.plot(ax=axes[0]) is axes[0]
    assert [bar.get_width() for bar in axes[0].patches] == [result.expected_loss, result.bias_squared, result.variance]
    assert diagnosis.plot_learning_curve(ax=axes[1]).lines[2].get_ydata()[-1] == result.variance
    assert diagnosis.plot_regions("column 0", ax=axes[2]).get_title("left") == "column 0"
    with pytest.raises(BadInput, match="no regions"):
        diagnosis.plot_regions("nothing")
    for shown in (result, diagnosis):
        assert "<html" not in shown._repr_html_()
        assert "Bias² + noise" in shown._repr_html_()
        assert "Bias² + noise" in repr(shown)


def test_users_text_stays_text_and_the_stored_result_draws_the_same_report(registry, page):
    data = table().rename(columns={"a": COLUMN})
    data["y"] = np.where(data.y > 0, "z" + COLUMN, "\x1b[31m")
    analysis = bv_mlflow.run(
        registry.add(LogisticRegression(), data, HOSTILE), data, slices=["y", COLUMN], n_resamples=2
    )
    folder = Path(registry.client.download_artifacts(analysis.run_id, "bias_variance"))
    for name, content in pages.files(Analysis.load(folder), "advice.md").items():
        assert content == (folder / name).read_bytes(), name

    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((folder / "report.html").as_uri())
    expect(page.locator("h1")).to_have_text(f"{HOSTILE} v1")
    expect(page.get_by_role("heading", name=f"Worst slices by {COLUMN}")).to_be_visible()
    assert page.evaluate("[window.ran ?? null, document.scripts.length]") == [None, 0]
    assert [url for url in requests if not url.startswith("data:")] == [(folder / "report.html").as_uri()]

    markdown = (folder / "advice.md").read_text()
    assert "<script" not in markdown
    assert "slices by \\$\\\\x\\$ \\| \\[bold\\]&lt;script&gt;" in markdown
    assert f"slices by {COLUMN}" in str(analysis)
    assert "\x1b" not in str(analysis)


def test_the_report_stays_small_on_many_test_rows():
    diagnosis = bv_mlflow.diagnose(Ridge(), **split(linear, 3000, 200_000), noise_variance=1)
    assert len(pages.files(diagnosis, "advice.md")["report.html"]) < 500_000
