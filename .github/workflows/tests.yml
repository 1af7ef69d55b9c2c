name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest, macos-15-intel]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the tests of upgrades install earlier releases from the history
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13" # the newest with ONNX Runtime on all three
      - run: python3 -m venv .venv && .venv/bin/pip install -q -e '.[test]'
      - run: .venv/bin/pytest -n 3
