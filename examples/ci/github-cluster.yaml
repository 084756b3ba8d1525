# Save as .github/workflows/cluster.yaml, with the repository variables of github.yaml. The secret READER_KUBECONFIG holds
# a kubeconfig whose context `prod` has the read-only role of docs/live.md. The runner must be able to reach the cluster.
name: cluster
on:
  pull_request:
  schedule:
    - cron: "17 * * * *"
permissions:
  contents: read
jobs:
  ask:
    # A pull request from a fork gets no secret.
    if: ${{ !github.event.pull_request.head.repo.fork }}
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
      - name: Log in
        env:
          READER_KUBECONFIG: ${{ secrets.READER_KUBECONFIG }}
        run: |
          printenv READER_KUBECONFIG > "$RUNNER_TEMP/kubeconfig"
          echo "KUBECONFIG=$RUNNER_TEMP/kubeconfig" >> "$GITHUB_ENV"
      - name: Hold the change against the cluster
        if: github.event_name == 'pull_request'
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: olmrender diff --base "$BASE" --context prod --format markdown --fail-on review >> "$GITHUB_STEP_SUMMARY"
      - name: Check that each operator is synced and healthy
        if: github.event_name == 'schedule'
        run: olmrender status --context prod --format markdown >> "$GITHUB_STEP_SUMMARY"
