- id: olmrender
  name: olmrender render --check
  description: Fails if a rendered directory or a lock is stale. Name the configs in `args`.
  entry: olmrender render --check
  language: rust
  pass_filenames: false
  always_run: true
