# olmrender plugin install
# kustomize build --enable-alpha-plugins .
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../subscriptions]
transformers: [olmrender.yaml]
