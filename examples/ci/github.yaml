# Save as .github/workflows/operators.yaml, and set the repository variables OLMRENDER_GIT and OLMRENDER_REV.
name: operators
on: pull_request
permissions:
  contents: read
jobs:
  render:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/cache@v4
        id: binary
        with:
          path: ~/.cargo/bin/olmrender
          key: olmrender-${{ vars.OLMRENDER_REV }}
      - name: Install olmrender
        if: steps.binary.outputs.cache-hit != 'true'
        env:
          OLMRENDER_GIT: ${{ vars.OLMRENDER_GIT }}
          OLMRENDER_REV: ${{ vars.OLMRENDER_REV }}
        run: cargo install --locked --git "$OLMRENDER_GIT" --rev "$OLMRENDER_REV"
      - name: Annotate problems
        run: olmrender check --locked --format github
      - name: Check that the committed manifests are current
        run: olmrender render --check --locked
      - name: Say what the change means
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: olmrender diff --base "$BASE" --format markdown --fail-on user-access-lost >> "$GITHUB_STEP_SUMMARY"
