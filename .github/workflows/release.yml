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
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-musl, flag: --musl }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl, flag: --musl }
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
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target ${{ matrix.target }}
      - name: Allow the network namespace in which the real agent is tried
        if: runner.os == 'Linux'
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: cargo test --locked --package hookspan --test cli released_api
      - run: cargo xtask dist ${{ matrix.flag }}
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
      - name: Draft the release, or renew its files
        run: |
          gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes
          gh release upload "$GITHUB_REF_NAME" --clobber -- *.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}

  packages:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    environment: release
    permissions:
      # Both registries trust this workflow, so no token is kept after the first release.
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: all
      - run: mkdir dist && cp all/*/*.whl dist/
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          skip-existing: true
      - uses: actions/setup-node@v4
        with:
          node-version: "24"
      - name: Let npm use the token, if there is one
        run: echo "//$(npm config get registry | cut -d/ -f3)/:_authToken=\${NODE_AUTH_TOKEN}" >> ~/.npmrc
      # The static binaries serve every Linux. A version that is there already is skipped, so a failed run can be repeated.
      - name: Publish to npm, the main package last
        env:
          # Trusted publishing cannot create a package, so the first release needs a token.
          NODE_AUTH_TOKEN: ${{ secrets.NPM_FIRST_RELEASE_TOKEN }}
        run: |
          for package in all/*-{musl,darwin}/hookspan-[a-z]*.tgz all/x86_64-unknown-linux-musl/hookspan-[0-9]*.tgz; do
            name=$(tar -xzOf "$package" package/package.json | jq -r '.name + "@" + .version')
            [ -n "$(npm view "$name" version 2> /dev/null)" ] || npm publish --access public "./$package"
          done
