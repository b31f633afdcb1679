# Copy this to .github/workflows/eval.yml. It expects evals/suite.yaml, and evals/baseline.json from
#   holdfast eval evals/suite.yaml --save-baseline evals/baseline.json
name: eval

on:
  pull_request:
    paths: ["evals/**", "holdfast.toml"]
  schedule:
    - cron: "17 3 * * 1" # a provider can change a model without your doing
  workflow_dispatch:

permissions:
  contents: read

jobs:
  eval:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install Holdfast and its sandbox
        env:
          HOLDFAST: ${{ vars.HOLDFAST }} # a repository variable: a wheel's URL, or git+URL@TAG
        run: |
          pip install "$HOLDFAST"
          sudo apt-get update
          sudo apt-get install -y bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Run the suite
        run: holdfast eval evals/suite.yaml --baseline evals/baseline.json --junit eval.xml
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: eval
          path: eval.xml
