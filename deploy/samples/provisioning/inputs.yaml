# What every sample profile needs. Replace the example values with your own.
apiVersion: v1
kind: Secret
metadata:
  name: dpu-bmc
  namespace: dpu-clusters
stringData:
  # The root password of the DPUs' own BMCs.
  password: example-dpu-password
