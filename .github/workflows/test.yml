# Runs the linters and the tests for each push, and tries the action.
name: test

on: [push, pull_request]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95.0"

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: "22"
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - name: With the real agents, in a network namespace
        if: runner.os == 'Linux'
        run: |
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          cargo xtask test
      - name: Without them, since only Linux can keep them off the network
        if: runner.os != 'Linux'
        run: cargo xtask test --no-agents
      - run: cp -R fixtures/projects/env-guard "$RUNNER_TEMP/project"
      - uses: ./
        with:
          binary: target/debug/hookspan
          directory: ${{ runner.temp }}/project
          deny-warnings: "true"
