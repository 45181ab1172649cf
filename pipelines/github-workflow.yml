# Copy to .github/workflows/gate.yml. Gates each new version of a model, and promotes those that pass.
name: Gate new model versions

on:
  schedule: [{cron: "0 * * * *"}]
  repository_dispatch: {types: [model-version-created]}  # for a registry webhook to send
  workflow_dispatch:

concurrency: gate  # MLflow cannot move an alias atomically, so gates take turns

jobs:
  gate:
    runs-on: ubuntu-latest
    env:
      MLFLOW_TRACKING_URI: ${{ vars.MLFLOW_TRACKING_URI }}
      MLFLOW_TRACKING_TOKEN: ${{ secrets.MLFLOW_TRACKING_TOKEN }}
      MODEL: diabetes
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      - run: pip install -r requirements.txt  # bv_mlflow, and the libraries of your models
      # Exit code 3, a rejection, fails the job.
      - run: bv-mlflow gate "$MODEL" --pending --data data/train.csv --policy policy.yaml --promote champion
