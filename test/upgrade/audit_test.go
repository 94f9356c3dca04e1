package upgrade

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
)

// checkWrites fails for each write since the takeover, granted or not, that it cannot put down to a busy namespace.
func checkWrites(t *testing.T, l *lab.Lab, takeover time.Time, busy []string) {
	writes, err := l.Management.Audit.Writes()
	require.NoError(t, err)
	isBusy := busyObjects(writes, slices.DeleteFunc(slices.Clone(busy), func(namespace string) bool { return namespace == "" }))

	seen := false
	for _, write := range writes {
		if write.Time.Before(takeover) {
			continue
		}
		seen = true
		if write.Subresource == "status" && slices.Contains([]string{"dpfhcpbridges", "dpuprofiles", "dpuhosts"}, write.Resource) ||
			write.Resource == "events" || strings.Contains(write.URI, "dryRun=") || namesThePool(write) || isBusy(write) {
			continue
		}
		assert.Fail(t, "the new release wrote to something at rest", "%s\n%.2000s", write, write.Body)
	}
	assert.True(t, seen, "the audit log has no write of the new release")
}

// busyObjects knows an object by its namespace, or by the labels with which the product once wrote it.
func busyObjects(writes []lab.Request, namespaces []string) func(lab.Request) bool {
	labelled := map[[3]string]bool{}
	var nodes []string
	for _, write := range writes {
		if slices.ContainsFunc(namespaces, func(namespace string) bool {
			return strings.Contains(write.Body, fmt.Sprintf(`-namespace":%q`, namespace))
		}) {
			labelled[[3]string{write.Resource, write.Namespace, write.Name}] = true
			if write.Resource == "dpunodes" {
				nodes = append(nodes, write.Name)
			}
		}
	}
	return func(write lab.Request) bool {
		return labelled[[3]string{write.Resource, write.Namespace, write.Name}] ||
			// A control plane's namespace begins with its bridge's, and what DPF makes for a host with the DPUNode's name.
			slices.ContainsFunc(namespaces, func(namespace string) bool { return strings.HasPrefix(write.Namespace+"-", namespace+"-") }) ||
			slices.ContainsFunc(nodes, func(node string) bool { return strings.HasPrefix(write.Name, node+"-") })
	}
}

// namesThePool is the one write that a bridge at rest may get: a patch that
// ties the hosted API's Service to its pool and does nothing else.
func namesThePool(write lab.Request) bool {
	var patch struct {
		Metadata struct {
			UID, ResourceVersion string
			Annotations          struct {
				Pool string `json:"metallb.io/address-pool"`
			}
		}
	}
	decoder := json.NewDecoder(strings.NewReader(write.Body))
	decoder.DisallowUnknownFields()
	return write.Verb == "patch" && write.Resource == "services" && write.Name == "kube-apiserver" &&
		decoder.Decode(&patch) == nil && patch.Metadata.Annotations.Pool != ""
}
