package labtest

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
)

// Refusal begins the error that RefuseWrites causes.
const Refusal = "the site's policy forbids"

const refusalPolicy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: ["", coordination.k8s.io, metallb.io, hypershift.openshift.io, provisioning.dpu.nvidia.com]
        apiVersions: ["*"]
        resources: [secrets, configmaps, leases, ipaddresspools, l2advertisements, bgpadvertisements, hostedclusters, nodepools, dpuclusters]
        operations: [CREATE, UPDATE, DELETE]
  matchConditions:
    - {name: product, expression: 'request.userInfo.username == "%[2]s" || has(request.name) && request.name == "probe"'}
  variables:
    - {name: labels, expression: '(object == null ? oldObject : object).metadata.?labels.orValue({})'}
    - {name: ours, expression: 'request.namespace == "%[1]s" || variables.labels[?"%[3]s"].orValue("") == "%[1]s"'}
    - {name: part, expression: 'variables.labels[?"%[4]s"].orValue(request.resource.resource)'}
  validations:
    - expression: '!variables.ours || request.name != "probe" && !(variables.part in %[5]s)'
      message: %[6]q
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}
`

// RefuseWrites makes the API server refuse the product's writes to some of this
// bridge's objects, and no longer to others. A part is a value of the label
// dpfhcp.io/component, or "dpuclusters". It returns once the refusal is in force.
func (f *Fixture) RefuseWrites(parts ...string) {
	f.T.Helper()
	list, err := json.Marshal(append([]string{"nothing"}, parts...))
	require.NoError(f.T, err)
	message := fmt.Sprintf("%s writes to (%s)", Refusal, strings.Join(parts, ", "))
	objects, err := lab.Decode(fmt.Appendf(nil, refusalPolicy,
		f.Namespace, lab.ProductUser, v1alpha1.LabelBridgeNamespace, v1alpha1.LabelComponent, list, message))
	require.NoError(f.T, err)
	for _, object := range objects {
		require.NoError(f.T, f.Lab.Client.Apply(f.Ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("lab")))
		f.T.Cleanup(func() { f.Remove(object) })
	}
	f.Eventually(func() error {
		probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: "probe"}}
		if err := f.Lab.Client.Create(f.Ctx, probe, client.DryRunAll); !strings.Contains(fmt.Sprint(err), message) {
			return fmt.Errorf("the admission policy is not in force yet: %v", err)
		}
		return nil
	})
}
