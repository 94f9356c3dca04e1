package provisioning

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/redfish"
)

// forgetNewerClaims leaves a host as a release did that claimed neither its DPUs' addresses nor its server's UUID.
func (h *host) forgetNewerClaims() {
	h.T.Helper()
	h.OverwriteState(h.object, regexp.MustCompile(`,"uuid":"[^"]*"`).ReplaceAllString(h.get().Annotations[v1alpha1.AnnotationApplied], ""))
	h.waitAtRest()
	labels := client.MatchingLabels{v1alpha1.LabelHostNamespace: h.Namespace, v1alpha1.LabelHostName: h.object.Name}
	for _, lease := range h.list(coordinationv1.SchemeGroupVersion.WithKind("Lease"), labels) {
		if strings.Contains(lease.GetName(), "-uuid-") || strings.Contains(lease.GetName(), "-dpubmc-") {
			h.Remove(&lease)
		}
	}
}

func TestANewcomerGetsNoBMCOfAnotherHost(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*host){"of this release": func(*host) {}, "of an earlier release": (*host).forgetNewerClaims} {
		t.Run(name, func(t *testing.T) {
			owner := newHost(t, 1).withoutReboots().up()
			prepare(owner)
			writes := len(owner.writesTo("dpuhosts", owner.object.Name))
			rival := commonProfile(t).newHost(1).withoutReboots()
			right := rival.object.Spec.DeepCopy()

			rival.object.Spec.DPUs[0].BMCAddress, rival.object.Spec.BMC.Address = owner.object.Spec.DPUs[0].BMCAddress, "https://"+owner.server.OtherAddress
			rival.apply().waitStalled(v1alpha1.ReasonBMCInUse, "bmcAddress", owner.key().String())
			rival.edit(func(now *v1alpha1.DPUHost) { now.Spec.DPUs = right.DPUs })
			assert.Nil(t, rival.waitStalled(v1alpha1.ReasonBMCInUse, "UUID", owner.key().String()).Status.DPUNodeRef)
			rival.edit(func(now *v1alpha1.DPUHost) { now.Spec.BMC = right.BMC })
			rival.waitFlashed(1)
			assert.Len(t, owner.writesTo("dpuhosts", owner.object.Name), writes)

			// Addresses that were crossed can be put right, though each host has the other's.
			owner.edit(func(now *v1alpha1.DPUHost) {
				now.Spec.DPUs[0].BMCAddress, now.Spec.BMC = right.DPUs[0].BMCAddress, right.BMC
			})
			owner.waitStalled(v1alpha1.ReasonBMCInUse, rival.key().String())
			rival.edit(func(now *v1alpha1.DPUHost) {
				now.Spec.DPUs[0].BMCAddress, now.Spec.BMC = owner.object.Spec.DPUs[0].BMCAddress, owner.object.Spec.BMC
			})
			rival.waitFlashed(1)
			owner.waitFlashed(1)
		})
	}
}

func TestAnotherServerAtTheSameAddressLosesNoPower(t *testing.T) {
	h := newHost(t, 1).up()
	other := string(uuid.NewUUID())
	h.server.Set(func(b *redfish.Behavior) { b.UUID = other })
	h.request(v1alpha1.AnnotationReprovision)
	h.waitStalled(v1alpha1.ReasonBMCUnsuitable, other, "mainboard")
	h.requireCycles(1)

	h.retry()
	h.waitFlashed(2)
	h.requireCycles(2)
}
