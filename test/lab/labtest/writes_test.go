package labtest

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
)

func TestWhichWritesConcernABridge(t *testing.T) {
	write := func(verb, resource, namespace, name, bridgeNamespace string) lab.Request {
		request := lab.Request{Verb: verb, Resource: resource, Namespace: namespace, Name: name, Code: 200}
		if bridgeNamespace != "" {
			request.Body = fmt.Sprintf(`{"metadata":{"labels":{%q:%q}}}`, v1alpha1.LabelBridgeNamespace, bridgeNamespace)
		}
		return request
	}
	pool := func(verb, bridgeNamespace string) lab.Request {
		return write(verb, "ipaddresspools", lab.MetalLBNamespace, "pool", bridgeNamespace)
	}
	type log = []lab.Request
	for name, c := range map[string]struct {
		log  log
		want int
	}{
		"our pool's life":              {log{pool("create", "site1"), pool("patch", ""), pool("delete", "")}, 3},
		"another bridge's pool's life": {log{pool("create", "site12"), pool("patch", ""), pool("delete", "")}, 0},
		"our pool goes to another":     {log{pool("create", "site1"), pool("patch", "site12"), pool("delete", "")}, 2},
		"its name is used again":       {log{pool("create", "site1"), pool("delete", ""), pool("create", "site12")}, 2},
		"a stranger's pool is deleted": {log{pool("delete", "")}, 1},
		"or rewritten":                 {log{pool("patch", ""), pool("update", "")}, 2},
		"or adopted by another":        {log{pool("patch", "site12"), pool("delete", "")}, 0},
		"every pool is deleted":        {log{write("deletecollection", "ipaddresspools", lab.MetalLBNamespace, "", "")}, 1},
		"the test's own Secret":        {log{write("delete", "secrets", lab.DPFNamespace, "site1-admin", "")}, 1},
		"another test's Secret":        {log{write("delete", "secrets", lab.DPFNamespace, "site12-admin", "")}, 0},
		"the control plane's Service":  {log{write("patch", "services", "site1-dpus", "kube-apiserver", "")}, 1},
		"an event":                     {log{write("create", "events", "site1", "dpus.1", "")}, 0},
		"a create that conflicts":      {log{{Verb: "create", Resource: "secrets", Namespace: "site1", Code: 409}}, 0},
		"a dry run":                    {log{{Verb: "create", Resource: "secrets", Namespace: "site1", Code: 201, DryRun: true}}, 0},
		"our status":                   {log{{Verb: "update", URI: "/apis/dpfhcp.io/v1alpha1/", Subresource: "status", Namespace: "site1"}}, 0},
		"HyperShift's status":          {log{{Verb: "update", URI: "/apis/hypershift.openshift.io/", Subresource: "status", Namespace: "site1"}}, 1},
	} {
		f := &Fixture{Namespace: "site1", Bridge: lab.NewBridge("site1", "dpus", "")}
		assert.Len(t, f.concerning(c.log), c.want, name)
	}
}

func TestAMissingAuditLogIsAnError(t *testing.T) {
	_, err := (&lab.Audit{}).Writes()
	assert.ErrorContains(t, err, "WithoutAudit")
}
