# A sample of release 0.1.0, whose names must never change.
apiVersion: dpfhcp.io/v1alpha1
kind: DPUProfile
metadata:
  name: sample
  namespace: dpu-clusters
spec:
  bridgeRef:
    name: sample
  bfb:
    url: https://images.example.com/rhcos-4.19.0-installer.bfb
  bootTemplateRef:
    name: boot-template
  dpuBMCSecretRef:
    name: dpu-bmc
  services:
    - name: telemetry
      chart:
        repoURL: https://charts.example.com/doca
        name: doca-telemetry
        version: 1.22.1
      values:
        exposedPorts:
          ports:
            httpserverport: true
      configuration:
        configPorts:
          serviceType: None
          ports:
            - {name: httpserverport, protocol: TCP, port: 9100}
