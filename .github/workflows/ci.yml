name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  make:
    runs-on: ubuntu-latest
    container: python:3.14-bookworm # Debian 12, with the Python of .python-version
    strategy:
      fail-fast: false
      matrix:
        target: [test, test-current, test-oldest, test-wheel]
    steps:
      - run: apt-get update && apt-get install -y bzip2 ca-certificates git make
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - if: matrix.target == 'test-oldest'
        uses: mamba-org/setup-micromamba@v2
      - run: make ${{ matrix.target }}
