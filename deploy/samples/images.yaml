# The BlueField image that DPUs boot, for each OpenShift version.
apiVersion: v1
kind: ConfigMap
metadata:
  name: ocp-bluefield-images
  namespace: dpf-hcp-bridge-system
data:
  4.19.0: registry.example.com/bluefield-rhcos:4.19.0
  4.19.1: registry.example.com/bluefield-rhcos:4.19.1
