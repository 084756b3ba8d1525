# Renders at sync time instead. Mount this at /home/argocd/cmp-server/config/plugin.yaml in a repo-server sidecar
# that has olmrender, and set OLMRENDER_CACHE_DIR there to a folder that can be written.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: olmrender
spec:
  discover:
    fileName: ./olmrender.yaml
  generate:
    command: [olmrender, render, --locked, --quiet, --output, "-"]
