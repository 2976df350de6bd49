name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    # .ci/run installs Debian's chromium as root, for the tests of the reports.
    container: python:3.11-bookworm
    steps:
      - uses: actions/checkout@v4
      - name: Let git read the checkout, which another user owns
        run: git config --global --add safe.directory '*'
      - run: .ci/run
