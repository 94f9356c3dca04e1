package chaos

import (
	"errors"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/hypershift"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

// operation is something that a user asks of a bridge.
type operation struct {
	name  string
	kind  v1alpha1.OperationType
	begin func(*site)
}

var (
	create   = operation{"create", v1alpha1.OperationCreate, func(s *site) { s.Apply() }}
	deletion = operation{"delete", v1alpha1.OperationDelete, func(s *site) { s.Delete() }}
	upgrade  = operation{"upgrade", v1alpha1.OperationUpgrade, func(s *site) {
		s.HyperShift(func(b *hypershift.Behavior) { b.Workers = true })
		s.Edit(func(b *v1alpha1.DPFHCPBridge) { b.Spec.OCPReleaseImage = lab.ReleaseImage("4.20.0") })
	}}
	move = operation{"move the VIP", v1alpha1.OperationUpdate, func(s *site) {
		s.Edit(func(b *v1alpha1.DPFHCPBridge) {
			b.Spec.MetalLBVirtualIP, b.Spec.InfrastructureAvailabilityPolicy = labtest.NewVIP(), v1alpha1.HighlyAvailable
			metav1.SetMetaDataAnnotation(&b.ObjectMeta, v1alpha1.AnnotationConfirmVIP, b.Spec.MetalLBVirtualIP)
		})
	}}
	rotate = operation{"rotate the pull secret", v1alpha1.OperationUpdate, func(s *site) {
		require.NoError(s.T, s.Lab.Client.Update(s.Ctx, lab.NewPullSecret(s.Namespace, marker+"-rotated")))
	}}

	// operations are the life of one bridge.
	operations = []operation{create, move, rotate, upgrade, deletion}
)

func (o operation) String() string { return o.name }

// prepare gives a bridge on which the operation can begin.
func (o operation) prepare(t *testing.T) *site {
	t.Helper()
	s := newSite(t)
	if o.kind != v1alpha1.OperationCreate {
		s.Up()
	}
	return s
}

// start begins the operation, and notes which one came before it.
func (o operation) start(s *site) {
	s.T.Helper()
	if o.kind != v1alpha1.OperationCreate {
		s.previous = s.Get().Status.Operation.StartedAt
	}
	o.begin(s)
}

// ended does not wait.
func (o operation) ended(s *site) bool {
	var bridge v1alpha1.DPFHCPBridge
	if err := s.Lab.Client.Get(s.Ctx, s.Key(), &bridge); err != nil || o.kind == v1alpha1.OperationDelete {
		return apierrors.IsNotFound(err)
	}
	last := bridge.Status.Operation
	return last != nil && last.FinishedAt != nil && !last.StartedAt.Equal(s.previous) &&
		meta.IsStatusConditionTrue(bridge.Status.Conditions, v1alpha1.ConditionReady)
}

func (o operation) requireEndState(s *site) {
	s.T.Helper()
	if o.kind == v1alpha1.OperationDelete {
		s.requireGone()
		return
	}
	s.WaitFor(o.name+" to end", func(*v1alpha1.DPFHCPBridge) bool { return o.ended(s) })
	s.requireSound()
}

// write is one write of one operation.
type write struct {
	operation operation
	point
}

func (w write) String() string { return w.point.String() + " in " + w.operation.name }

// reach waits for a write. It is false if the operation ended without it, which it may unless the write is certain.
func (w write) reach(s *site, reached func() bool) bool {
	s.T.Helper()
	s.Eventually(func() error {
		if reached() || !w.isCertain() && w.operation.ended(s) {
			return nil
		}
		return errors.New("still waiting for " + w.String())
	})
	return reached()
}

var rehearsal struct {
	sync.Mutex
	writes []write
}

// everyWrite learns the writes from an undisturbed run of each operation, so that a new one is tested without being listed.
func everyWrite(t *testing.T) []write {
	t.Helper()
	rehearsal.Lock()
	defer rehearsal.Unlock()
	if rehearsal.writes != nil {
		return rehearsal.writes
	}
	var writes []write
	s := newSite(t)
	for _, o := range operations {
		s.inject(nil)
		o.start(s)
		o.requireEndState(s)
		s.mu.Lock()
		for _, at := range s.landed {
			writes = append(writes, write{o, at})
		}
		s.mu.Unlock()
	}
	rehearsal.writes = writes
	return writes
}
