# Input for "promtool test rules". Each case lists every alert that fires, so it also shows which stay quiet.
rule_files: [../../../charts/dpf-hcp-bridge/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a healthy installation is quiet
    interval: 1m
    input_series:
      - &leader {series: 'leader_election_master_status{job="dpf-hcp-bridge", instance="1"}', values: 1x200}
      - &follower {series: 'leader_election_master_status{job="dpf-hcp-bridge", instance="2"}', values: 0x200}
      - {series: 'dpfhcp_bridge_phase{bridge_namespace="ns", bridge="a", phase="Ready"}', values: 1x200}
      - {series: 'dpfhcp_bridge_condition{bridge_namespace="ns", bridge="a", type="Stalled", status="False"}', values: 1x200}
      - {series: 'dpfhcp_bridge_condition{bridge_namespace="ns", bridge="a", type="OrchestratorHealthy", status="True"}', values: 1x200}
      - {series: 'dpfhcp_bridge_condition{bridge_namespace="ns", bridge="a", type="CSRApprovalActive", status="True"}', values: 1x200}
      - &injected {series: 'dpfhcp_bridge_condition{bridge_namespace="ns", bridge="a", type="KubeconfigInjected", status="True"}', values: 1x200}
      - &expected {series: 'dpfhcp_bridge_dpus_expected{bridge_namespace="ns", bridge="a"}', values: 3x200}
      - {series: 'dpfhcp_bridge_dpus_joined{bridge_namespace="ns", bridge="a"}', values: 0x90 3x109}
      - {series: 'dpfhcp_bridge_csrs_held{bridge_namespace="ns", bridge="a"}', values: 0x100 2x20 0x78}
      - {series: 'dpfhcp_bridge_kubeconfig_expiry_timestamp_seconds{bridge_namespace="ns", bridge="a"}', values: 2500000x200}
      - {series: 'dpfhcp_step_failures_total{operation="Create", step="S"}', values: 0x100 3x99}
      - {series: 'temporal_workflow_task_execution_failed_total{job="dpf-hcp-bridge"}', values: 0x100 1x99}
      - {series: 'temporal_activity_schedule_to_start_latency_seconds_bucket{job="dpf-hcp-bridge", le="1"}', values: 0+9x200}
      - &all-activities {series: 'temporal_activity_schedule_to_start_latency_seconds_bucket{job="dpf-hcp-bridge", le="+Inf"}', values: 0+9x200}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[200m])', eval_time: 200m, exp_samples: []}

  - name: replicas run but none leads
    interval: 1m
    input_series: [*follower]
    promql_expr_test:
      - {expr: &firing 'sum without (alertstate, severity) (ALERTS{alertstate="firing"})', eval_time: 4m, exp_samples: []}
      - expr: *firing
        eval_time: 6m
        exp_samples: [{labels: '{alertname="DPFHCPControllerDown"}', value: 1}]

  - name: an outage of Temporal is one alert, however many bridges there are
    interval: 1m
    input_series:
      - *leader
      - {series: 'dpfhcp_bridge_condition{bridge_namespace="ns", bridge="a", type="OrchestratorHealthy", status="False"}', values: 1x10}
      - {series: 'dpfhcp_bridge_condition{bridge_namespace="ns", bridge="b", type="OrchestratorHealthy", status="False"}', values: 1x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples: [{labels: '{alertname="DPFHCPOrchestratorUnhealthy"}', value: 1}]

  - name: a stall outlasts a change of leader and of reason, and silences the vaguer alert
    interval: 1m
    input_series:
      - *leader
      - {series: 'dpfhcp_bridge_condition{bridge_namespace="ns", bridge="a", type="Stalled", status="True", reason="X", instance="1"}', values: 1x10 stale}
      - {series: 'dpfhcp_bridge_condition{bridge_namespace="ns", bridge="a", type="Stalled", status="True", reason="Y", instance="2"}', values: _x10 1x60}
      - {series: 'dpfhcp_bridge_phase{bridge_namespace="ns", bridge="a", phase="Pending"}', values: 1x70}
      - {series: 'dpfhcp_bridge_phase{bridge_namespace="ns", bridge="b", phase="Provisioning"}', values: 1x70}
    alert_rule_test:
      - alertname: DPFHCPBridgeStalled
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, bridge_namespace: ns, bridge: a}
            exp_annotations:
              summary: Bridge ns/a needs a person.
              description: Run "kubectl dpfhcp status -n ns a".
    promql_expr_test:
      - expr: *firing
        eval_time: 65m
        exp_samples:
          - {labels: '{alertname="DPFHCPBridgeStalled", bridge_namespace="ns", bridge="a"}', value: 1}
          - {labels: '{alertname="DPFHCPBridgeNotReady", bridge_namespace="ns", bridge="b"}', value: 1}

  - name: CSR approval is missed only between creation and deletion
    interval: 1m
    input_series:
      - *leader
      - *injected
      - {series: 'dpfhcp_bridge_condition{bridge_namespace="ns", bridge="a", type="CSRApprovalActive", status="False"}', values: 1x20}
      - {series: 'dpfhcp_bridge_condition{bridge_namespace="ns", bridge="new", type="CSRApprovalActive", status="False"}', values: 1x20}
      - {series: 'dpfhcp_bridge_condition{bridge_namespace="ns", bridge="old", type="CSRApprovalActive", status="False"}', values: 1x20}
      - {series: 'dpfhcp_bridge_condition{bridge_namespace="ns", bridge="old", type="KubeconfigInjected", status="True"}', values: 1x20}
      - {series: 'dpfhcp_bridge_phase{bridge_namespace="ns", bridge="old", phase="Deleting"}', values: 1x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 11m
        exp_samples: [{labels: '{alertname="DPFHCPCSRApprovalDown", bridge_namespace="ns", bridge="a"}', value: 1}]

  - name: faults that last
    interval: 1m
    input_series:
      - *leader
      - *expected
      - *all-activities
      - {series: 'dpfhcp_bridge_dpus_joined{bridge_namespace="ns", bridge="a"}', values: 2x200}
      - {series: 'dpfhcp_bridge_csrs_held{bridge_namespace="ns", bridge="a"}', values: 1x200}
      - {series: 'dpfhcp_bridge_kubeconfig_expiry_timestamp_seconds{bridge_namespace="ns", bridge="a"}', values: 1000000x200}
      - {series: 'dpfhcp_step_failures_total{operation="Create", step="S"}', values: 0+1x200}
      - {series: 'temporal_workflow_task_execution_failed_total{job="dpf-hcp-bridge"}', values: 0+1x200}
      - {series: 'temporal_activity_schedule_to_start_latency_seconds_bucket{job="dpf-hcp-bridge", le="5"}', values: 0+1x200}
      - {series: 'temporal_activity_schedule_to_start_latency_seconds_bucket{job="dpf-hcp-bridge", le="15"}', values: 0+9x200}
    promql_expr_test:
      - expr: *firing
        eval_time: 125m
        exp_samples:
          - {labels: '{alertname="DPFHCPDPUsNotJoined", bridge_namespace="ns", bridge="a"}', value: 1}
          - {labels: '{alertname="DPFHCPCSRsHeld", bridge_namespace="ns", bridge="a"}', value: 1}
          - {labels: '{alertname="DPFHCPKubeconfigExpiring", bridge_namespace="ns", bridge="a"}', value: 1}
          - {labels: '{alertname="DPFHCPStepFailing", operation="Create", step="S"}', value: 1}
          - {labels: '{alertname="DPFHCPWorkflowTasksFailing"}', value: 1}
          - {labels: '{alertname="DPFHCPWorkersBehind"}', value: 1}

  - name: a long rollout, in which some host is always off, is quiet, and so are hosts that wait on purpose
    interval: 1m
    input_series:
      - *leader
      - {series: 'dpfhcp_host_off{host_namespace="ns", host="a"}', values: 1x15 stale}
      - {series: 'dpfhcp_host_off{host_namespace="ns", host="b"}', values: _x14 1x15 stale}
      - {series: 'dpfhcp_host_stalled{host_namespace="ns", host="c", reason="Paused"}', values: 1x60}
      - {series: 'dpfhcp_host_stalled{host_namespace="ns", host="d", reason="MaintenanceApprovalNeeded"}', values: 1x60}
      - {series: 'dpfhcp_profile_rollout_stopped{profile_namespace="ns", profile="p"}', values: 0x20 1x10 0x30}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[60m])', eval_time: 60m, exp_samples: []}

  - name: a host that stays off stalls and stops its rollout, across a change of leader and of reason
    interval: 1m
    input_series:
      - *leader
      - {series: 'dpfhcp_host_off{host_namespace="ns", host="a", instance="1"}', values: 1x10 stale}
      - {series: 'dpfhcp_host_off{host_namespace="ns", host="a", instance="2"}', values: _x10 1x20}
      - {series: 'dpfhcp_host_stalled{host_namespace="ns", host="a", reason="BMCLoginRejected"}', values: 1x10 stale}
      - {series: 'dpfhcp_host_stalled{host_namespace="ns", host="a", reason="DeadlineExceeded"}', values: _x10 1x20}
      - {series: 'dpfhcp_profile_rollout_stopped{profile_namespace="ns", profile="p"}', values: 1x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 21m
        exp_samples:
          - {labels: '{alertname="DPFHCPHostLeftOff", host_namespace="ns", host="a"}', value: 1}
          - {labels: '{alertname="DPFHCPHostStalled", host_namespace="ns", host="a"}', value: 1}
          - {labels: '{alertname="DPFHCPRolloutStopped", profile_namespace="ns", profile="p"}', value: 1}

  - name: a stopped policy is one alert, and bridges that wait or are paused are none
    interval: 1m
    input_series:
      - *leader
      - {series: 'dpfhcp_policy_stalled{policy="fleet"}', values: 1x70}
      - {series: 'dpfhcp_policy_stalled{policy="other"}', values: 0x70}
      - {series: 'dpfhcp_bridge_phase{bridge_namespace="ns", bridge="a", phase="Waiting"}', values: 1x70}
      - {series: 'dpfhcp_bridge_phase{bridge_namespace="ns", bridge="b", phase="Paused"}', values: 1x70}
      - {series: 'dpfhcp_bridge_condition{bridge_namespace="ns", bridge="b", type="Stalled", status="True", reason="Paused"}', values: 1x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 65m
        exp_samples: [{labels: '{alertname="DPFHCPUpgradesStopped", policy="fleet"}', value: 1}]

  - name: a lease that is renewed is quiet, however short, and so is a drain
    interval: 1m
    input_series:
      - *leader
      - {series: 'dynamic_prefix_lease_expiry_seconds{name="a"}', values: 600 540 480 420 360 300 600 540 480 420 360 300 600x20}
      - {series: 'dpfhcp_prefix_lifetime_seconds{name="a"}', values: 600x32}
      - {series: 'dpfhcp_prefix_condition{name="a", type="Ready", status="False", reason="Draining"}', values: 1x32}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[32m])', eval_time: 32m, exp_samples: []}

  - name: a lease nears its end, and the alert stays once it has ended
    interval: 1m
    input_series:
      - *leader
      - {series: 'dynamic_prefix_lease_expiry_seconds{name="a"}', values: 3600-60x60 0x20}
      - {series: 'dpfhcp_prefix_lifetime_seconds{name="a"}', values: 3600x60 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 48m, exp_samples: []}
      - {expr: *firing, eval_time: 52m, exp_samples: &ending [{labels: '{alertname="DPFHCPPrefixLeaseEnding", name="a"}', value: 1}]}
      - {expr: *firing, eval_time: 75m, exp_samples: *ending}

  - name: a bridge does not move
    interval: 1m
    input_series:
      - *leader
      - {series: 'dpfhcp_prefix_condition{name="a", type="Ready", status="False", reason="WaitingForBridges"}', values: 1x10 stale}
      - {series: 'dpfhcp_prefix_condition{name="a", type="Stalled", status="True", reason="DeadlineExceeded"}', values: _x10 1x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 14m, exp_samples: []}
      - {expr: *firing, eval_time: 16m, exp_samples: [{labels: '{alertname="DPFHCPPrefixTransitionStuck", name="a"}', value: 1}]}

  - name: the alert names the DPUs that have not joined
    interval: 1m
    input_series:
      - *expected
      - {series: 'dpfhcp_bridge_dpus_joined{bridge_namespace="ns", bridge="a"}', values: 1x200}
      - {series: 'dpfhcp_bridge_dpu_not_joined{bridge_namespace="ns", bridge="a", dpu="dpu2"}', values: 1x200}
      - {series: 'dpfhcp_bridge_dpu_not_joined{bridge_namespace="ns", bridge="a", dpu="dpu1"}', values: 1x200}
      - {series: 'dpfhcp_bridge_dpu_not_joined{bridge_namespace="ns", bridge="b", dpu="dpu3"}', values: 1x200}
    alert_rule_test:
      - alertname: DPFHCPDPUsNotJoined
        eval_time: 125m
        exp_alerts:
          - exp_labels: {bridge_namespace: ns, bridge: a, severity: warning}
            exp_annotations:
              summary: Bridge ns/a has 2 DPU(s) that are not Ready Nodes.
              description: 'Not joined: dpu1 dpu2. Run "kubectl dpfhcp why -n ns a".'
