# Copy to .github/workflows/gate.yml, and set MODEL, DATA and TARGET below.
# It gates each new version of the model, and promotes those that pass.
name: Gate new model versions

on:
  schedule: [{cron: "0 * * * *"}]
  repository_dispatch: {types: [model-version-created]}  # for a registry webhook to send
  workflow_dispatch:

concurrency: gate  # MLflow cannot move an alias atomically, so gates take turns

env:
  MODEL: diabetes
  DATA: data/all.csv  # a file in the repository, or an artifact URI
  TARGET: target
  POLICY: ""  # a policy file, if you have one
  MLFLOW_TRACKING_URI: ${{ vars.MLFLOW_TRACKING_URI }}
  MLFLOW_TRACKING_USERNAME: ${{ secrets.MLFLOW_TRACKING_USERNAME }}
  MLFLOW_TRACKING_PASSWORD: ${{ secrets.MLFLOW_TRACKING_PASSWORD }}
  MLFLOW_TRACKING_TOKEN: ${{ secrets.MLFLOW_TRACKING_TOKEN }}

jobs:
  gate:
    runs-on: ubuntu-latest
    outputs:
      decision: ${{ steps.gate.outputs.decision }}  # on the newest version: passed, rejected, could not judge, or empty
      promoted_version: ${{ steps.gate.outputs.promoted_version }}  # empty if no alias moved
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      - name: Install
        run: pip install -r requirements.txt  # list bv_mlflow there, by its path or its Git address

      - name: Pin a test set, unless the model has one
        run: bv-mlflow pin "$MODEL" --data "$DATA" --target "$TARGET" --train-out "$RUNNER_TEMP/train.csv"

      - name: Gate
        id: gate
        run: |
          # Any decision leaves JSON, whatever the exit code. The last step says whether the job fails.
          bv-mlflow gate "$MODEL" --pending --data "$DATA" ${POLICY:+--policy "$POLICY"} --promote champion \
            --report-dir reports --json > gate.json || test -s gate.json
          cat reports/summary.md >> "$GITHUB_STEP_SUMMARY"
          jq -r '"decision=\(.decision // "")", "promoted_version=\(.promoted_version // "")"' gate.json >> "$GITHUB_OUTPUT"

      - uses: actions/upload-artifact@v4
        with: {name: gate-reports, path: reports}

      - name: Fail if a version was held back and none was promoted
        run: jq -e '.passed or .promoted_version != null' gate.json

  deploy:
    needs: gate
    if: needs.gate.outputs.promoted_version != ''
    runs-on: ubuntu-latest
    steps:
      - run: echo "Deploy models:/$MODEL/$VERSION here"
        env:
          VERSION: ${{ needs.gate.outputs.promoted_version }}
