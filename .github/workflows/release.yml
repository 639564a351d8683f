# A tag such as v0.2.0 builds and tests the packages, and drafts a release with them. By hand, it only builds and tests.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  package:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: tools/package dist
      - name: The tag is the program's version
        if: github.ref_type == 'tag'
        run: ls "dist/memtail-${GITHUB_REF_NAME#v}"-*.tar.gz
      - name: It runs on old systems
        if: runner.os == 'Linux'
        run: ls dist/*manylinux_2_17_*.whl
      - run: tests/packages/run dist
      - name: The real launchd runs it
        if: runner.os == 'macOS'
        env:
          HF_HUB_OFFLINE: "1"
        run: |
          tar -xf dist/*.tar.gz -C "$RUNNER_TEMP" --strip-components 1
          cd "$RUNNER_TEMP"
          ./memtail install --yes
          ./memtail stop
          ./memtail start
          ./memtail selfcheck
          ./memtail uninstall --yes
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist

  release:
    if: github.ref_type == 'tag'
    needs: package
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: sha256sum memtail-* >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." memtail-* SHA256SUMS
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
