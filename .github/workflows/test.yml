name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # The tests of an upgrade run the released version.
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      # Root, for the packages and for the namespaces of the private cron.
      - run: sudo env "PATH=$PATH" CI=true .ci/run

  other:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # The tests of an upgrade run the released version.
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      # Only .ci/run installs the other agents and Temporal, so here their tests skip.
      - run: make test PYTHON=python
      - name: Let the system's own timer start a run
        if: ${{ !cancelled() }}
        run: |
          python -m pip install .
          export MATINS_HOME="$RUNNER_TEMP/Zoë's 50% state"
          matins add probe --agent shell --prompt true --when manual
          matins doctor probe --live
