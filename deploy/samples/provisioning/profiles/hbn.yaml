# DPUs that route for their host with HBN, and an OpenTelemetry collector. Apply it in place of ../profile.yaml.
# The chains select DPUServiceInterfaces for p0, p1 and pf0hpf, which are part of your DPF set-up.
apiVersion: dpfhcp.io/v1alpha1
kind: DPUProfile
metadata:
  name: sample
  namespace: dpu-clusters
spec:
  bridgeRef:
    name: sample
  deletionProtection: true
  bfb:
    url: https://images.example.com/rhcos-4.19.0-installer.bfb
    # An RHCOS image may not list what it holds. Take these from its release notes.
    versions: {atf: 4.15.0, bsp: 4.15.0, doca: 3.4.1, uefi: 4.15.0}
  dpuBMCSecretRef:
    name: dpu-bmc
  flavor:
    grub:
      # The built-in template adds the consoles. OVS with DOCA needs the huge pages.
      kernelParameters: [iommu.passthrough=1, "cgroup_no_v1=net_prio,net_cls", hugepagesz=2048kB, hugepages=250]
    nvconfig:
      - device: "*"
        parameters:
          # DPU mode, virtual functions for the host, and Ethernet on both ports.
          - INTERNAL_CPU_MODEL=1
          - INTERNAL_CPU_OFFLOAD_ENGINE=0
          - SRIOV_EN=1
          - NUM_OF_VFS=46
          - LINK_TYPE_P1=ETH
          - LINK_TYPE_P2=ETH
          # Each interface of a service takes a scalable function. The kubelet waits until there are PF_TOTAL_SF.
          - PER_PF_NUM_SF=1
          - PF_TOTAL_SF=20
          - PF_SF_BAR_SIZE=10
          - PF_BAR2_ENABLE=0
    ovs:
      # This runs at every boot, so it must be safe to repeat.
      rawConfigScript: |
        set -eu
        vsctl() { ovs-vsctl --timeout=30 "$@"; }

        # OVS reads these two only when it starts.
        offload=$(vsctl --if-exists get Open_vSwitch . other_config:doca-init other_config:hw-offload | grep -c true || true)
        if [ "$offload" != 2 ]; then
          vsctl --no-wait set Open_vSwitch . other_config:doca-init=true other_config:hw-offload=true
          systemctl restart openvswitch
        fi
        for bridge in br-sfc br-hbn; do
          vsctl --may-exist add-br "$bridge" -- set Bridge "$bridge" datapath_type=netdev fail_mode=secure
        done
        for uplink in p0 p1; do
          vsctl --may-exist add-port br-sfc "$uplink" \
            -- set Interface "$uplink" type=dpdk mtu_request=9216 \
            -- set Port "$uplink" external_ids:dpf-type=physical
        done
  rollout:
    maxUnavailable: 1
    maxInstalling: 5
  services:
    - name: hbn
      chart:
        repoURL: https://charts.example.com/doca
        name: doca-hbn
        version: 1.0.3
      # HBN runs privileged. Say so on a DPF that has this setting; 26.4 does not.
      # security: {privileged: true}
      values:
        configuration:
          perDPUValuesYAML: |
            - hostnamePattern: "*"
          startupYAMLJ2: |
            - set:
                interface:
                  p0_if,p1_if,pf0hpf_if:
                    type: swp
      interfaces:
        - {name: p0_if, network: mybrhbn}
        - {name: p1_if, network: mybrhbn}
        - {name: pf0hpf_if, network: mybrhbn}
    - name: otel-collector
      chart:
        repoURL: https://charts.example.com/opentelemetry
        name: opentelemetry-collector
        version: 0.130.0
      values:
        mode: daemonset
        image:
          repository: registry.example.com/opentelemetry-collector-k8s
        presets:
          hostMetrics: {enabled: true}
          logsCollection: {enabled: true}
        config:
          exporters:
            otlp:
              endpoint: otel.example.com:4317
          service:
            pipelines:
              logs: {exporters: [otlp]}
              metrics: {exporters: [otlp]}
  chains:
    - ports:
        - serviceInterface: {matchLabels: {interface: p0}}
        - service: {name: hbn, interface: p0_if}
    - ports:
        - serviceInterface: {matchLabels: {interface: p1}}
        - service: {name: hbn, interface: p1_if}
    - ports:
        - serviceInterface: {matchLabels: {interface: pf0hpf}}
        - service: {name: hbn, interface: pf0hpf_if}
