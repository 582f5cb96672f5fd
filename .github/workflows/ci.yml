name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    name: ${{ matrix.name || matrix.command }}
    runs-on: ${{ matrix.runner || 'ubuntu-latest' }}
    # Formatters differ between releases, so all jobs run on one.
    container:
      image: debian:12
      # An init process reaps the servers that the tests kill.  Other tests attach
      # a debugger, which the host forbids until a privileged step allows it.
      options: --init --privileged --shm-size 1g
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - command: scripts/lint
          - command: scripts/check-model
          - command: scripts/matrix 14
          - command: scripts/matrix 15
          - command: scripts/matrix 16
          - command: scripts/matrix 17
          - command: scripts/matrix 18
          - command: scripts/matrix 19
          - command: scripts/test --sanitize
          - command: scripts/check-packages
          - name: assertions
            command: scripts/matrix --quick 18
            cflags: -DUSE_ASSERT_CHECKING -Werror
          - name: ARM
            command: scripts/test
            runner: ubuntu-24.04-arm
            cflags: -Werror
    steps:
      - run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends bzip2 ca-certificates git
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          echo 0 >/proc/sys/kernel/yama/ptrace_scope
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the tests of upgrades build the releases
      - if: startsWith(matrix.command, 'scripts/matrix')
        uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: ${{ matrix.command }}
        env:
          PG_CFLAGS: ${{ matrix.cflags }}
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: test-output-${{ strategy.job-index }}
          path: test-output/
          if-no-files-found: ignore

  # The scripts and most TAP tests need Linux, so this follows docs/installing.md.
  macos:
    name: macOS
    runs-on: macos-latest
    timeout-minutes: 20
    env:
      LC_ALL: en_US.UTF-8
    steps:
      - uses: actions/checkout@v4
      - run: |
          brew install postgresql@18 openssl@3
          echo "$(brew --prefix postgresql@18)/bin" >>"$GITHUB_PATH"
          echo "CPATH=$(brew --prefix openssl@3)/include" >>"$GITHUB_ENV"
          echo "LIBRARY_PATH=$(brew --prefix openssl@3)/lib" >>"$GITHUB_ENV"
      - run: make -j 3 install
      - run: |
          initdb -D "$RUNNER_TEMP/data" --locale C -E UTF8
          pg_ctl start -D "$RUNNER_TEMP/data" -l "$RUNNER_TEMP/log"
          make installcheck
      - if: failure()
        run: cat regression.diffs "$RUNNER_TEMP/log"

  images:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - run: scripts/check-images
