apiVersion: v1
kind: Namespace
metadata:
  name: harbour
---
apiVersion: operators.coreos.com/v1
kind: OperatorGroup
metadata:
  name: harbour
  namespace: harbour
spec:
  targetNamespaces: [harbour]
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata:
  name: buoy
  namespace: harbour
spec:
  name: buoy
  channel: stable
  source: coastal
  sourceNamespace: olm
