# What every sample profile needs. Replace the example values with your own.
apiVersion: v1
kind: Secret
metadata:
  name: dpu-bmc
  namespace: dpu-clusters
stringData:
  # The root password of the DPUs' own BMCs.
  password: example-dpu-password
---
# This shows the shape of a boot template, and boots no real card: the scripts that set up
# the hardware and install the system are yours to add.
#
# @IGNITION_GZIP_BASE64@ becomes the hosted cluster's ignition. DPF fills in {{ ... }} for each DPU,
# and reads the template only if its DPFOperatorConfig has "enableDynamicBFCFGTemplates: true".
apiVersion: v1
kind: ConfigMap
metadata:
  name: boot-template
  namespace: dpu-clusters
data:
  bf.cfg: |
    {
      "ignition": {"version": "3.4.0"},
      "storage": {
        "files": [
          {"path": "/etc/hostname", "mode": 420, "overwrite": true,
           "contents": {"source": "data:,{{ .DPUHostName }}"}},
          {"path": "/var/target.ign", "mode": 384,
           "contents": {"compression": "gzip", "source": "data:;base64,@IGNITION_GZIP_BASE64@"}}
        ]
      }
    }
