# For an operator's own repository, with its bundle in bundle/. Save as .github/workflows/chart.yaml, and set the repository
# variables OLMRENDER_REPOSITORY (OWNER/NAME), OLMRENDER_VERSION and CHART_REGISTRY (such as ghcr.io/OWNER/charts, in lower case).
name: chart
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
  packages: write
jobs:
  chart:
    runs-on: ubuntu-latest
    env:
      REGISTRY: ${{ vars.CHART_REGISTRY }}
    steps:
      - uses: actions/checkout@v4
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
      - name: Check the bundle
        run: olmrender check --bundle bundle --namespace operators --format github
      - name: Make the chart
        run: |
          olmrender chart --bundle bundle -o dist/chart
          helm lint --strict dist/chart
          helm package dist/chart --destination dist
      - name: Log in
        env:
          TOKEN: ${{ github.token }}
        run: echo "$TOKEN" | helm registry login "${REGISTRY%%/*}" --username "$GITHUB_ACTOR" --password-stdin
      - name: Push it
        run: helm push dist/*.tgz "oci://$REGISTRY"
