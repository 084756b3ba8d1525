# To move the lock: kustomize build ../subscriptions | olmrender update --resources -
apiVersion: olmrender.dev/v1
kind: OperatorSet
metadata:
  name: example
  annotations:
    config.kubernetes.io/function: "exec: {path: olmrender}"
spec:
  # With a CatalogSource among the resources, no `catalogs` entry is needed.
  catalogs:
    - {name: coastal, path: ../catalog}
