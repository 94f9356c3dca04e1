package bridge

import (
	"cmp"
	"fmt"

	apiresource "k8s.io/apimachinery/pkg/api/resource"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

const defaultEtcdSize = "8Gi"

func etcdSize(etcd v1alpha1.Etcd) apiresource.Quantity {
	size, _ := apiresource.ParseQuantity(cmp.Or(etcd.Size, defaultEtcdSize)) // The schema has seen that it parses.
	return size
}

// immutableDifferences tells of each field that only a creation can set, that the spec sets, and that the cluster has otherwise.
func (p *planner) immutableDifferences() (differences []string) {
	spec, cluster := p.bridge.Spec, p.cluster
	differs := func(field string, have any) {
		differences = append(differences, fmt.Sprintf("spec.%s differs from %s, which has %v.", field, cluster, have))
	}
	if spec.FIPS != nil && *spec.FIPS != cluster.FIPS() && !p.fipsRemoved() {
		differs("fips", cluster.FIPS())
	}
	if name := APIHostname(p.bridge); spec.DNS != nil && name != cluster.APIHostname() {
		differs("dns, which names the API "+name+",", cmp.Or(cluster.APIHostname(), "no name"))
	} else if name != "" && name != cluster.APIHostname() {
		differs("apiHostname", cmp.Or(cluster.APIHostname(), "none"))
	}
	if size := cluster.EtcdSize(); spec.Etcd.Size != "" && size.Cmp(etcdSize(spec.Etcd)) != 0 {
		differs("etcd.size", size.String())
	}
	// Once the snapshot is restored, people may take the URL out of the cluster.
	if url := spec.Etcd.RestoreSnapshotURL; url != "" && url != cluster.SnapshotURL() && !p.me.Made(cluster) {
		differs("etcd.restoreSnapshotURL", "another or none")
	}
	return differences
}

// fipsRemoved is drift that can be repaired: HyperShift's schema refuses a change of the field, but not its removal.
func (p *planner) fipsRemoved() bool { return p.me.Made(p.cluster) && p.cluster.Spec.FIPS == nil }

// checkImmutable keeps a bridge from passing for Ready with a cluster that is not what it says, and cannot be made so.
func (p *planner) checkImmutable(tell func(*resource.Problem)) {
	advice := "Delete this bridge, which leaves the cluster alone, and apply it again with what the cluster has."
	if p.me.Made(p.cluster) {
		advice = "HyperShift allows no change to it. Delete the bridge with deletionPolicy Orphan, and adopt the cluster with what it has."
	}
	for _, difference := range p.immutableDifferences() {
		tell(blocked(clusterCondition, v1alpha1.ReasonImmutableFieldDiffers, "%s %s", difference, advice))
	}
}
