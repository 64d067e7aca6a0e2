name: test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  ubuntu:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - run: tests/run

  # The linters' verdicts depend on their versions, which are Debian 12's.
  everything:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 120
    steps:
      - run: apt-get update -q && apt-get install -y -q --no-install-recommends git ca-certificates
      - uses: actions/checkout@v5
      - run: git config --global --add safe.directory "$PWD"
      - run: .ci/run

  windows:
    runs-on: windows-2025
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          path: with a space
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python -m pip install --verbose .
        working-directory: with a space
      - run: python .ci/fetch_cudnn.py 9-windows
        working-directory: with a space
      - run: python tests/packages/programs/check_windows_install.py build/cudnn/9-windows
        working-directory: with a space
