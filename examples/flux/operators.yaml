# Applies the units that olmrender writes for `spec.sync.flux`. Each of those syncs one part of the directory.
#
# If a Kustomization of yours syncs ./rendered today, set `prune: false` in the same edit as this `path`, or Flux
# DELETES your resources. Set `prune: true` again once it is Ready.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: operators
  namespace: flux-system
spec:
  interval: 10m
  retryInterval: 1m
  path: ./rendered/02-flux
  prune: true
  # Deleting this Kustomization then leaves the units, and all that they have applied, in place.
  deletionPolicy: Orphan
  sourceRef:
    kind: GitRepository
    name: flux-system
