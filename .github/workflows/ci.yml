name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.command }}
    runs-on: ubuntu-latest
    # Formatters differ between releases, so all jobs run on one.
    container:
      image: debian:12
      options: --init # reaps the servers that the tests kill
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        command:
          - scripts/lint
          - scripts/matrix 14
          - scripts/matrix 15
          - scripts/matrix 16
          - scripts/matrix 17
          - scripts/matrix 18
          - scripts/test --sanitize
          - scripts/check-packages
    steps:
      - run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends bzip2 ca-certificates git
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
      - if: startsWith(matrix.command, 'scripts/matrix')
        uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: ${{ matrix.command }}
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: test-output-${{ strategy.job-index }}
          path: test-output/
          if-no-files-found: ignore
