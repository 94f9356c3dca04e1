# Two servers. Replace the addresses, the serial numbers and the login with your own.
apiVersion: v1
kind: Secret
metadata:
  name: host-bmc
  namespace: dpu-clusters
stringData:
  username: admin
  password: example-host-password
  # Add ca.crt if the system's roots do not vouch for the BMCs' certificates.
---
apiVersion: dpfhcp.io/v1alpha1
kind: DPUHost
metadata:
  name: worker-1
  namespace: dpu-clusters
spec:
  profileRef:
    name: sample
  deletionProtection: true
  bmc:
    address: https://192.0.2.21
    credentialsSecretRef:
      name: host-bmc
  dpus:
    - serialNumber: MT0000X00011
      bmcAddress: 198.51.100.11
    - serialNumber: MT0000X00012
      bmcAddress: 198.51.100.12
  timing:
    powerOffSeconds: 10
---
apiVersion: dpfhcp.io/v1alpha1
kind: DPUHost
metadata:
  name: worker-2
  namespace: dpu-clusters
spec:
  profileRef:
    name: sample
  deletionProtection: true
  bmc:
    address: https://192.0.2.22
    credentialsSecretRef:
      name: host-bmc
  dpus:
    - serialNumber: MT0000X00021
      bmcAddress: 198.51.100.21
  timing:
    powerOffSeconds: 10
