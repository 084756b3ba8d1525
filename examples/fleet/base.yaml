# What every cluster has in common.
apiVersion: olmrender.dev/v1
kind: OperatorSet
spec:
  sync: {argocd: {}}
  kustomizations: [overlays/common]
  catalogs:
    # A real fleet names an `image` here, or has the CatalogSource in its overlay.
    - {name: harbour, path: catalog}
  defaults:
    config:
      tolerations: [{key: infra, operator: Exists}]
