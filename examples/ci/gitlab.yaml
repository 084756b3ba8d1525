# Include in .gitlab-ci.yml, and set the variables OLMRENDER_GIT and OLMRENDER_REV.
operators:
  image: rust:1
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  cache:
    key: olmrender-$OLMRENDER_REV
    paths: [.olmrender]
  before_script:
    - export PATH="$PWD/.olmrender/bin:$PATH"
    - command -v olmrender || cargo install --locked --root .olmrender --git "$OLMRENDER_GIT" --rev "$OLMRENDER_REV"
  script:
    - olmrender render --check --locked
    - olmrender diff --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --fail-on user-access-lost
