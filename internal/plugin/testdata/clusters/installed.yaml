# What surrounds a sound installation, in namespaces that are not the default ones.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dpf-hcp-bridge
  namespace: bridge-system
  labels: {app.kubernetes.io/name: dpf-hcp-bridge}
spec:
  replicas: 2
  template:
    spec:
      containers:
        - name: controller
          args: [run, --leader-elect, --metallb-namespace=metallb-system, --log-level, info, --metallb-namespace, lb, --provisioning]
status: {readyReplicas: 2}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dpf-hcp-bridge-temporal
  namespace: bridge-system
  labels: {app.kubernetes.io/name: dpf-hcp-bridge}
status: {readyReplicas: 1}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: operator, namespace: hypershift}, status: {readyReplicas: 1}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: lb}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: dpf-operator-system}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: ocs-storagecluster-ceph-rbd}}
---
{apiVersion: config.openshift.io/v1, kind: ClusterVersion, metadata: {name: version}, status: {desired: {version: 4.20.1}}}
---
{apiVersion: multicluster.openshift.io/v1, kind: MultiClusterEngine, metadata: {name: engine}, status: {phase: Available}}
---
apiVersion: operator.dpu.nvidia.com/v1alpha1
kind: DPFOperatorConfig
metadata: {name: dpfoperatorconfig, namespace: dpf-operator-system}
spec:
  staticClusterManager: {}
  provisioningController: {enableDynamicBFCFGTemplates: true, installInterface: {installViaRedfish: {}}}
  overrides: {kubernetesAPIServerVIP: 192.0.2.1, kubernetesAPIServerPort: 6443}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: dpf-hcp-bridge-dpucluster-labels}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: dpf-hcp-bridge-dpucluster-labels}
spec: {policyName: dpf-hcp-bridge-dpucluster-labels, validationActions: [Deny]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: ocp-bluefield-images, namespace: bridge-system}
data:
  4.19.0: registry.example.com/bluefield-rhcos:4.19.0
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: hostedclusters.hypershift.openshift.io}
spec:
  versions:
    - name: v1beta1
      schema:
        openAPIV3Schema:
          properties:
            spec:
              properties:
                kubeAPIServerDNSName: {type: string}
                capabilities: {properties: {disabled: {items: {enum: [ImageRegistry, Console]}}}}
            status:
              properties:
                controlPlaneVersion: {type: object}
