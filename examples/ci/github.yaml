# Save as .github/workflows/operators.yaml, and set the repository variables OLMRENDER_REPOSITORY (OWNER/NAME)
# and OLMRENDER_VERSION. If you write those out, `uses: OWNER/NAME@vVERSION` does the work of the two steps that install.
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
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.OLMRENDER_REPOSITORY }}
          ref: v${{ vars.OLMRENDER_VERSION }}
          path: .olmrender
          persist-credentials: false
      - uses: ./.olmrender
        with:
          repository: ${{ vars.OLMRENDER_REPOSITORY }}
          version: ${{ vars.OLMRENDER_VERSION }}
      - name: Annotate problems
        run: olmrender check --locked --format github
      - name: Check that the committed manifests are current
        run: olmrender render --check --locked
      - name: Say what the change means
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: olmrender diff --base "$BASE" --format markdown --fail-on review >> "$GITHUB_STEP_SUMMARY"
