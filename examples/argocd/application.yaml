# Syncs a committed directory. Argo CD finds its Kustomization by itself.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: operators
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example/platform/clusters.git
    targetRevision: main
    path: rendered
  destination:
    server: https://kubernetes.default.svc
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    # With the second, a retry passes an operator that is synced but broken, and reaches the late wave.
    syncOptions: [ServerSideApply=true, ApplyOutOfSyncOnly=true]
    # On a release of Argo CD that has no `refresh`, write `retry: {limit: 10}`.
    retry: {limit: -1, refresh: true}
