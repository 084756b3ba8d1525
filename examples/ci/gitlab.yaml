# Include in .gitlab-ci.yml, and set the variable OLMRENDER_IMAGE to an image that was built from our Containerfile.
operators:
  image:
    name: $OLMRENDER_IMAGE
    entrypoint: [""]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    OLMRENDER_CACHE_DIR: $CI_PROJECT_DIR/.cache/olmrender
  cache:
    key: olmrender
    paths: [.cache/olmrender]
  script:
    - olmrender render --check --locked
    - olmrender diff --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --fail-on review
