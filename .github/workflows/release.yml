# Builds the binaries for a tag such as v0.1.0, tries each, drafts a release, and publishes the packages.
name: release

on:
  push:
    tags: ["v[0-9]*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest Ubuntu on offer, so that the binary needs no newer glibc.
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    env:
      RUSTUP_TOOLCHAIN: "1.95.0"
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo test --locked --package hookspan --test cli released_api
      - run: cargo xtask dist
      - name: The tag names this version
        if: github.ref_type == 'tag'
        run: test -f "target/dist/hookspan-${GITHUB_REF_NAME#v}-${{ matrix.target }}.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: |
            target/dist/*.tar.gz
            target/dist/*.whl
            target/dist/*.tgz
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum -- *.tar.gz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes -- *.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}

  packages:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    environment: release
    permissions:
      # Both registries trust this workflow, so there is no token to keep.
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: all
      - run: mkdir dist && cp all/*/*.whl dist/
      - uses: pypa/gh-action-pypi-publish@release/v1
      - uses: actions/setup-node@v4
        with:
          node-version: "24"
      - name: Publish to npm, the main package last
        run: |
          for package in all/*/hookspan-{linux,darwin}-*.tgz all/x86_64-unknown-linux-gnu/hookspan-[0-9]*.tgz; do
            npm publish --access public "./$package"
          done
