# Rules take the maximum over replicas, so that a change of leader or of reason neither doubles an
# alert nor starts its clock again.
groups:
  - name: dpf-hcp-bridge
    rules:
      - alert: DPFHCPControllerDown
        expr: absent(leader_election_master_status{job="dpf-hcp-bridge"} == 1)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No replica of dpf-hcp-bridge is leading, so new DPUs cannot join.
          description: Check the Deployment dpf-hcp-bridge, and that Prometheus scrapes it.

      - alert: DPFHCPOrchestratorUnhealthy
        expr: count(max by (bridge_namespace, bridge) (dpfhcp_bridge_condition{type="OrchestratorHealthy", status="False"}))
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The workflows of {{ $value }} bridge(s) cannot run.
          description: The condition OrchestratorHealthy gives the cause. Start with "kubectl dpfhcp doctor".

      # A pause, and a wait for a window or a wave, are what their owner chose.
      - alert: DPFHCPBridgeStalled
        expr: max by (bridge_namespace, bridge) (dpfhcp_bridge_condition{type="Stalled", status="True", reason!="Paused"})
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Bridge {{ $labels.bridge_namespace }}/{{ $labels.bridge }} needs a person.
          description: Run "kubectl dpfhcp status -n {{ $labels.bridge_namespace }} {{ $labels.bridge }}".

      - alert: DPFHCPBridgeNotReady
        expr: |
          max by (bridge_namespace, bridge) (dpfhcp_bridge_phase{phase!="Ready", phase!="Waiting"})
          unless on (bridge_namespace, bridge) dpfhcp_bridge_condition{type="Stalled", status="True"}
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: Bridge {{ $labels.bridge_namespace }}/{{ $labels.bridge }} has not been ready for an hour.
          description: Run "kubectl dpfhcp status -n {{ $labels.bridge_namespace }} {{ $labels.bridge }}".

      - alert: DPFHCPCSRApprovalDown
        expr: |
          max by (bridge_namespace, bridge) (dpfhcp_bridge_condition{type="CSRApprovalActive", status="False"})
          and on (bridge_namespace, bridge) dpfhcp_bridge_condition{type="KubeconfigInjected", status="True"}
          unless on (bridge_namespace, bridge) dpfhcp_bridge_phase{phase="Deleting"}
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: DPUs of bridge {{ $labels.bridge_namespace }}/{{ $labels.bridge }} can neither join nor renew serving certificates.
          description: Run "kubectl dpfhcp status -n {{ $labels.bridge_namespace }} {{ $labels.bridge }}".

      - alert: DPFHCPCSRsHeld
        expr: max by (bridge_namespace, bridge) (dpfhcp_bridge_csrs_held) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Bridge {{ $labels.bridge_namespace }}/{{ $labels.bridge }} is holding {{ $value }} CSR(s).
          description: Run "kubectl dpfhcp status -n {{ $labels.bridge_namespace }} {{ $labels.bridge }}".

      - alert: DPFHCPDPUsNotJoined
        expr: max by (bridge_namespace, bridge) (dpfhcp_bridge_dpus_expected - dpfhcp_bridge_dpus_joined) > 0
        for: 2h
        labels:
          severity: warning
        annotations:
          summary: Bridge {{ $labels.bridge_namespace }}/{{ $labels.bridge }} has {{ $value }} DPU(s) that are not Ready Nodes.
          description: >-
            Not joined:
            {{- range printf "max by (dpu) (dpfhcp_bridge_dpu_not_joined{bridge_namespace=%q, bridge=%q})" $labels.bridge_namespace $labels.bridge | query | sortByLabel "dpu" }}
            {{ .Labels.dpu }}{{ end }}.
            Run "kubectl dpfhcp why -n {{ $labels.bridge_namespace }} {{ $labels.bridge }}".

      # HyperShift renews the certificate 30 days before it runs out.
      - alert: DPFHCPKubeconfigExpiring
        expr: max by (bridge_namespace, bridge) (dpfhcp_bridge_kubeconfig_expiry_timestamp_seconds) - time() < 14 * 86400
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The kubeconfig that DPF has from bridge {{ $labels.bridge_namespace }}/{{ $labels.bridge }} is not being renewed.
          description: Run "kubectl dpfhcp status -n {{ $labels.bridge_namespace }} {{ $labels.bridge }}".

      - alert: DPFHCPHostLeftOff
        expr: max by (host_namespace, host) (dpfhcp_host_off)
        for: 20m
        labels:
          severity: critical
        annotations:
          summary: Host {{ $labels.host_namespace }}/{{ $labels.host }} was switched off, and has not been seen on again.
          description: Switch it on through its BMC, then run "kubectl dpfhcp status -n {{ $labels.host_namespace }} host/{{ $labels.host }}".

      # A pause and a wait for approval are what their owner chose.
      - alert: DPFHCPHostStalled
        expr: max by (host_namespace, host) (dpfhcp_host_stalled{reason!~"Paused|MaintenanceApprovalNeeded"})
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Host {{ $labels.host_namespace }}/{{ $labels.host }} needs a person.
          description: Run "kubectl dpfhcp status -n {{ $labels.host_namespace }} host/{{ $labels.host }}".

      - alert: DPFHCPRolloutStopped
        expr: max by (profile_namespace, profile) (dpfhcp_profile_rollout_stopped) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The rollout of profile {{ $labels.profile_namespace }}/{{ $labels.profile }} has stopped at a host that failed.
          description: Run "kubectl dpfhcp status -n {{ $labels.profile_namespace }} profile/{{ $labels.profile }}".

      - alert: DPFHCPUpgradesStopped
        expr: max by (policy) (dpfhcp_policy_stalled) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: UpgradePolicy {{ $labels.policy }} lets no bridge change until a person acts.
          description: Run "kubectl dpfhcp status policy/{{ $labels.policy }}".

      - alert: DPFHCPPrefixLeaseEnding
        # A lease is renewed at half its lifetime, and asked of any server at four fifths.
        expr: |
          max by (name) (dynamic_prefix_lease_expiry_seconds) < max by (name) (dpfhcp_prefix_lifetime_seconds) / 5
          or max by (name) (dynamic_prefix_lease_expiry_seconds) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The prefix {{ $labels.name }} is not being renewed, or has none.
          description: Run "kubectl dpfhcp status prefix/{{ $labels.name }}".

      - alert: DPFHCPPrefixTransitionStuck
        expr: |
          max by (name) (
            dpfhcp_prefix_condition{type="Ready", reason=~"WaitingForBridges|PoolNotUpdated|StepFailed"}
            or dpfhcp_prefix_condition{type="Stalled", status="True"}
            or dpfhcp_prefix_condition{type="OrchestratorHealthy", status="False"}
          )
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Pools or bridges do not follow the prefix {{ $labels.name }}.
          description: Run "kubectl dpfhcp status prefix/{{ $labels.name }}".

      - alert: DPFHCPStepFailing
        expr: sum by (operation, step) (increase(dpfhcp_step_failures_total[15m])) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: The step {{ $labels.step }} of {{ $labels.operation }} keeps failing.
          description: Find the bridge with "kubectl get dpfbridge -A". Its status has the last error.

      - alert: DPFHCPWorkflowTasksFailing
        expr: sum(increase(temporal_workflow_task_execution_failed_total{job="dpf-hcp-bridge"}[10m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A workflow cannot make progress, as happens after a rollback.
          description: Terminate the workflow of each bridge that reports WorkflowBlocked. It starts again by itself.

      - alert: DPFHCPWorkersBehind
        expr: |
          histogram_quantile(0.95, sum by (le) (
            rate(temporal_activity_schedule_to_start_latency_seconds_bucket{job="dpf-hcp-bridge"}[10m])
          )) > 5
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Steps wait more than 5 s for a worker.
          description: Give dpf-hcp-bridge more replicas or CPU, or check the load on Temporal.
