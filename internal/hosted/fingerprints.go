package hosted

import (
	"hash/maphash"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/csr"
)

// fingerprints is the least that tells a change that matters from one that does not.
type fingerprints struct {
	seed maphash.Seed
	// undecided needs no more than UIDs, since a CSR's spec cannot change.
	undecided sets.Set[types.UID]
	nodes     map[types.UID]uint64
}

func newFingerprints() *fingerprints {
	return &fingerprints{maphash.MakeSeed(), sets.Set[types.UID]{}, map[types.UID]uint64{}}
}

// note records an event and reports whether it matters.
func (f *fingerprints) note(event watch.EventType, object runtime.Object) bool {
	if event == watch.Bookmark {
		return false
	}
	switch object := object.(type) {
	case *certificatesv1.CertificateSigningRequest:
		return f.noteCSR(object, event == watch.Deleted)
	case *corev1.Node:
		return f.noteNode(object, event == watch.Deleted)
	}
	return false
}

func (f *fingerprints) noteCSR(request *certificatesv1.CertificateSigningRequest, deleted bool) bool {
	was, is := f.undecided.Has(request.UID), !deleted && csr.Awaits(request)
	switch {
	case is:
		f.undecided.Insert(request.UID)
		return !was
	case was:
		f.undecided.Delete(request.UID)
		return !csr.ApprovedByUs(request)
	}
	// With an approved key gone, a CSR held as the second key may pass.
	return deleted && len(f.undecided) > 0 && csr.GrantsKey(request)
}

func (f *fingerprints) noteNode(node *corev1.Node, deleted bool) bool {
	if deleted {
		delete(f.nodes, node.UID)
		return true
	}
	var hash maphash.Hash
	hash.SetSeed(f.seed)
	maphash.WriteComparable(&hash, csr.NodeReady(node))
	maphash.WriteComparable(&hash, node.Status.NodeInfo.KubeletVersion)
	for _, address := range node.Status.Addresses {
		maphash.WriteComparable(&hash, address)
	}
	before, known := f.nodes[node.UID]
	f.nodes[node.UID] = hash.Sum64()
	return !known || before != hash.Sum64()
}
