name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  checks:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm # Debian has Chromium as a plain package
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      # The runner's user owns the checkout, and the container's root reads it.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
