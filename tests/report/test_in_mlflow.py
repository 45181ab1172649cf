"""Each kind of page with long names, through a real server with proxied artifacts and a path prefix."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
from playwright.sync_api import expect
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier
from support import ROOT, Registry, mlflow_server, table

import bv_mlflow

from .reading import IS_DARK, read_in_mlflow

NAME = "customer_churn_propensity_enterprise_segment_emea_quarterly_"
PLACES = [f"north_western_coastal_territory_including_offshore_island_{at:02}" for at in range(41)]


@pytest.fixture(scope="module")
def story(empty_store, tmp_path_factory):
    """A first version is promoted, and a second is rejected."""
    folder, rng = tmp_path_factory.mktemp("story"), np.random.default_rng(0)
    shutil.copy(empty_store, folder)
    data = table(3000).rename(columns=lambda name: name if name == "y" else f"{NAME[:-1]}{name}")
    place = rng.choice(PLACES, len(data))
    data["y"] = (data.y > 0) != (place == PLACES[7])
    train, test = data[:1000], data[1000:].assign(place=place[1000:])

    with pytest.MonkeyPatch.context() as patch, mlflow_server(folder, prefix="/ml/flow") as server:
        patch.setenv("BV_MLFLOW_CACHE", str(folder / "cache"))
        with Registry(server.uri) as registry:
            uris = [registry.add(model, train, NAME) for model in (LogisticRegression(), DecisionTreeClassifier())]
            registry.client.update_model_version(NAME, "2", "My own words.")
            bv_mlflow.pin(NAME, test_data=test, target="y")
            options = {"n_resamples": 2, "workers": 1}
            registry.pages = {
                "promoted": bv_mlflow.gate(uris[0], train, promote="champion", **options),
                "rejected": bv_mlflow.gate(uris[1], train, promote="champion", **options),
                "slices": bv_mlflow.run(uris[0], train, slices="place", **options),
                "comparison": bv_mlflow.compare(uris, train, **options),
                "sweep": bv_mlflow.sweep(uris[1], train, param="min_samples_leaf=5,20,400", **options),
                "history": bv_mlflow.history(NAME),
            }
            yield registry


@pytest.mark.parametrize(
    ("kind", "first_screen"),
    [
        ("promoted", ["promoted", "The alias 'champion' was moved to this version"]),
        ("rejected", ["rejected", f"than that of {NAME} v1, where the limit is", "Try remedy 1", "failed"]),
        ("slices", [PLACES[7], "The shaded ones are worse beyond chance"]),
        ("comparison", ["v1 is best", "beyond chance", "Against v1"]),
        ("sweep", ["than that of the present value, 1, which is beyond chance", "chosen"]),
        ("history", ["v1 is the 'champion'", "Over time"]),
    ],
)
def test_the_answer_comes_first_and_everything_can_be_read(story, page, kind, first_screen):
    assert story.client.get_run(story.pages[kind].run_id).info.artifact_uri.startswith("mlflow-artifacts:")
    read_in_mlflow(page, story.pages[kind].url, first_screen)


def test_the_report_follows_mlflows_dark_theme(story, page):
    page.emulate_media(color_scheme="dark")
    page.goto(story.pages["rejected"].url)
    expect(page.frame_locator("iframe").locator(".badge")).to_have_text("rejected")
    assert page.locator("iframe").element_handle().content_frame().evaluate(IS_DARK)


def test_the_models_page_gives_the_decision_and_a_version_leads_to_its_report_and_its_test_set(story, page):
    page.goto(f"{story.uri}/#/models/{NAME}?workflowType=machine_learning")
    expect(page.get_by_role("cell").filter(has_text="Rejected: ")).to_contain_text("worse than v1")

    page.goto(f"{story.uri}/#/models/{NAME}/versions/2")
    expect(page.get_by_text("My own words.")).to_be_visible()
    links = [
        page.get_by_role("link", name=name).first.evaluate("a => a.href") for name in ("the report", "the test set")
    ]
    assert links[0].startswith(story.pages["rejected"].url)
    page.goto(links[1])
    expect(page.get_by_text("2,000 rows, given as the DataFrame on 20")).to_be_visible()


def test_the_search_pipeline_ends_in_a_report_and_in_metrics_on_its_trials(story, page):
    printed = subprocess.check_output([sys.executable, ROOT / "pipelines/search.py"], text=True)
    url = printed.rpartition("Report: ")[2].strip()
    read_in_mlflow(page, url, ["is the best of 20 trials", "frontier"])

    trial = page.frame_locator("iframe").get_by_role("link").first
    name, link = trial.text_content(), trial.get_attribute("href")
    page.goto(link)
    expect(page.get_by_role("heading", name=name)).to_be_visible()
    expect(page.get_by_text("bv/variance_share", exact=True)).to_be_visible()
