name: test
on: [push, pull_request]
permissions:
  contents: read
jobs:
  make:
    runs-on: ${{ matrix.system }}
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest, macos-15-intel]
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - run: make test
      - run: make lint
        if: runner.os == 'Linux'

  # The README's commands for Windows, which has no make.
  windows:
    runs-on: windows-latest
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - run: python -m venv .venv
      - run: .venv\Scripts\pip install --prefer-binary --constraint constraints.txt --editable ".[test]"
      - run: .venv\Scripts\faceillum run
      - run: .venv\Scripts\pytest --doctest-modules --nbval --nbval-current-env -m "not ci and not slow"
