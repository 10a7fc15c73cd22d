name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v3
      - uses: actions/setup-go@v6
        with:
          go-version-file: tests/real/go.mod
          cache-dependency-path: tests/real/go.sum
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal --component rustfmt,clippy
          rustup default 1.95
      # The suite against real programs makes network namespaces, which takes root.
      - name: Run
        run: |
          git config --global --add safe.directory "$PWD"
          sudo --preserve-env env "PATH=$PATH" "HOME=$HOME" .ci/run
