# A tag such as v1.2.3 publishes a release. A manual run builds and tries everything, and publishes nothing.
name: release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  archive:
    strategy:
      matrix:
        include:
          # Built on the runner itself, a binary would ask for a newer glibc than many systems have.
          - {target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04, container: "rust:1.95-bookworm"}
          - {target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm, container: "rust:1.95-bookworm"}
          - {target: x86_64-apple-darwin, runner: macos-15-intel}
          - {target: aarch64-apple-darwin, runner: macos-15}
          - {target: x86_64-pc-windows-msvc, runner: windows-2025, suffix: .exe}
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 90
    env:
      TARGET: ${{ matrix.target }}
      BINARY: target/${{ matrix.target }}/release/trueup${{ matrix.suffix }}
      RUSTUP_TOOLCHAIN: 1.95.0
      # Windows: no assembler to install, and no Visual C++ runtime for users to install.
      AWS_LC_SYS_PREBUILT_NASM: 1
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
          cargo build --locked --release --target "$TARGET"
      - name: Check that glibc 2.34 is enough, as on Amazon Linux 2023
        if: runner.os == 'Linux'
        run: |
          newest=$(objdump -T "$BINARY" | grep -o 'GLIBC_[0-9.]*' | sort -V | tail -n 1)
          echo "It needs $newest"
          [[ $newest == GLIBC_2.34 ]]
      - name: Apply every example in the sandbox
        run: |
          for example in examples/*.yaml; do
            sandbox=--sandbox=target/sandboxes/$(basename "$example" .yaml)
            "$BINARY" apply "$sandbox" -f "$example" --auto-approve --no-soak
            "$BINARY" plan "$sandbox" -f "$example" --detailed-exitcode
          done
      - name: Package
        run: .ci/release/package archive target/archives "$BINARY" "$TARGET"
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: target/archives/
          if-no-files-found: error

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build and try the image
        run: |
          docker build --file .ci/release/Dockerfile --tag trueup .
          docker run --rm --interactive trueup apply --sandbox -f - --auto-approve --no-soak < examples/fleet.yaml

  publish:
    needs: [archive, image]
    if: github.event_name == 'push'
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          path: target/archives
          merge-multiple: true
      # This fails if the tag is not the version in Cargo.toml, since no archive then has its name.
      - name: Index
        run: .ci/release/package index target/archives "${GITHUB_REF_NAME#v}" "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases"
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          IS_PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: |
          gh release create "$GITHUB_REF_NAME" target/archives/* --verify-tag --prerelease="$IS_PRERELEASE" \
            --notes "The [changelog]($GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/CHANGELOG.md) says what is new."

  install:
    needs: publish
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
        with:
          version: ${{ github.ref_name }}
      - run: trueup validate -f examples/fleet.yaml
