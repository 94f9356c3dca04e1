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
  flavor:
    grub:
      kernelParameters: [console=hvc0, console=ttyAMA0, hugepagesz=2048kB, hugepages=3072]
    nvconfig:
      - device: "*"
        parameters: [PF_TOTAL_SF=20, PER_PF_NUM_SF=1, SRIOV_EN=1]
    sysctl:
      parameters: [net.ipv4.ip_forward=1]
    ovs:
      rawConfigScript: |
        ovs-vsctl --may-exist add-br br-sfc
        ovs-vsctl --may-exist add-br br-hbn
  services:
    - name: hbn
      chart:
        repoURL: https://charts.example.com/doca
        name: doca-hbn
        version: 1.0.3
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
