apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: operators
  namespace: flux-system
spec:
  interval: 10m
  path: ./rendered
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
  # Optional. What comes from a bundle is exempt; a ${CLUSTER} in your own config is substituted.
  postBuild:
    substitute:
      CLUSTER: production
