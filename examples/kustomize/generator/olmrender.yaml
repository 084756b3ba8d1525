apiVersion: olmrender.dev/v1
kind: OperatorSet
metadata:
  name: example
  annotations:
    config.kubernetes.io/function: "exec: {path: olmrender}"
spec:
  operators:
    - name: lighthouse
      bundle: ../../../fixtures/bundles/lighthouse/1.0.0
      namespace: lighthouse-system
      access:
        apis: [signals.lighthouse.example]
