apiVersion: dpfhcp.io/v1alpha1
kind: UpgradePolicy
metadata: {name: fleet, uid: policy, generation: 1}
spec:
  waves:
    - {name: canary, selector: {matchLabels: {wave: canary}}, soak: 24h}
    - {name: rest, maxConcurrent: 4}
status:
  observedGeneration: 1
  phase: Degraded
  conditions:
    - type: Ready
      status: "False"
      reason: RolloutStopped
      message: The rollout has stopped, because DPFHCPBridge lab/first stalled on its way to 4.19.1 (HostedClusterBlocked). Mend that or take the change back, then retry this policy.
    - {type: Stalled, status: "True", reason: RolloutStopped, lastTransitionTime: "2026-12-25T08:30:00Z"}
  waves:
    - {name: canary, state: Failed, bridges: 1, failed: 1, message: "Failed: DPFHCPBridge lab/first."}
    - name: rest
      state: Waiting
      bridges: 1
      waiting: 1
      message: "Still to go: 1. Waiting for wave canary, where DPFHCPBridge lab/first runs 4.19.0, and not yet 4.19.1 or later."
---
apiVersion: dpfhcp.io/v1alpha1
kind: DPFHCPBridge
metadata: {namespace: lab, name: first, generation: 2, labels: {wave: canary}}
status:
  observedGeneration: 2
  phase: Upgrading
  conditions:
    - {type: Ready, status: "False", reason: HostedClusterBlocked, message: HyperShift cannot go on with HostedCluster lab/first.}
    - {type: Stalled, status: "True", reason: HostedClusterBlocked}
---
apiVersion: dpfhcp.io/v1alpha1
kind: DPFHCPBridge
metadata: {namespace: dpu-clusters, name: second, generation: 2}
spec:
  dpuClusterRef: {namespace: dpu-clusters, name: second}
  maintenanceWindows: [{schedule: "0 22 * * sat", duration: 4h}]
status:
  observedGeneration: 2
  phase: Waiting
  nextWindow: "2026-12-26T22:00:00Z"
  pendingRelease: {version: 4.19.1, policy: fleet, wave: rest}
  conditions:
    - {type: Ready, status: "False", reason: OutsideMaintenanceWindow, message: The request to change the release waits for the next maintenance window.}
