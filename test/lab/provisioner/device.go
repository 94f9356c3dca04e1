package provisioner

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

func conditionsOf(o *object) (conditions []metav1.Condition) {
	text, _ := json.Marshal(items(o.Object, "status", "conditions"))
	_ = json.Unmarshal(text, &conditions)
	return conditions
}

func (h host) syncDevices(ctx context.Context) (err error) {
	for _, name := range devicesOf(h.node) {
		device := h.devices.get(beside(h.node, name))
		if device == nil || deleting(device) {
			continue
		}
		if ready := meta.FindStatusCondition(conditionsOf(device), Ready); ready == nil || ready.ObservedGeneration != device.GetGeneration() {
			err = errors.Join(err, client.IgnoreNotFound(h.initialize(ctx, device)))
		}
	}
	return err
}

// initialize logs in to a DPU's BMC, resets it if the policy says so, and compares its serial number.
// Like DPF it stops at the first failure, and never makes Ready False.
func (h host) initialize(ctx context.Context, device *object) error {
	// A default that a newer CRD brings comes with no event.
	device, err := h.devices.api(device).Get(ctx, device.GetName(), metav1.GetOptions{})
	if err != nil {
		return err
	}
	before, card := conditionsOf(device), h.card(serialOf(device))
	conditions := slices.Clone(before)
	set := func(kind string, status bool, reason, message string) {
		meta.SetStatusCondition(&conditions, metav1.Condition{
			Type: kind, Status: conditionStatus(status), Reason: reason, Message: message, ObservedGeneration: device.GetGeneration(),
		})
	}
	set("NodeAttached", true, "Success", "")
	reason, refusal := h.login(device, card.behavior)
	if policy := standin.Text(device, "spec", "bmcFactoryResetPolicy"); policy != "" && !meta.IsStatusConditionTrue(before, factoryReset) {
		switch {
		case policy == "Never" || meta.IsStatusConditionTrue(before, "Discovered"):
			set(factoryReset, true, "FactoryResetSkipped", "")
		case refusal != "":
			set(factoryReset, false, "FactoryResetFailed", refusal)
		default:
			set(factoryReset, true, "FactoryResetCompleted", "")
		}
	}
	switch {
	case refusal != "":
		set("BMCCredentialsReady", false, reason, refusal)
		set("Initialized", false, "Error", "failed to initialize password: "+refusal)
	default:
		set("BMCCredentialsReady", true, "CredentialsValid", "")
		set("Initialized", true, "Success", "")
		if card.power == nil {
			set("Discovered", false, "Error", fmt.Sprintf("serial number mismatch, expected: %s, actual: %s", serialOf(device), OtherSerial))
		} else {
			set("Discovered", true, "Success", "")
			set(Ready, true, "Success", "")
		}
	}
	if refusal != "" || card.power == nil {
		h.loop.EnqueueAfter(work(hostWork, standin.KeyOf(h.node)), time.Second)
	}
	if slices.Equal(conditions, before) {
		return nil
	}
	err = h.devices.setStatus(ctx, device, fields{"conditions": conditions})
	if reset := meta.FindStatusCondition(conditions, factoryReset); err == nil && reset != nil &&
		reset.Reason == "FactoryResetCompleted" && !meta.IsStatusConditionTrue(before, factoryReset) {
		h.countReset(serialOf(device))
	}
	return err
}

const factoryReset = "BMCFactoryResetReady"

// OtherSerial is what a BMC answers when a DPUDevice names a card that is in no server.
const OtherSerial = "MT9999X99999"

func (h host) login(device *object, behavior Behavior) (reason, refusal string) {
	secret := h.secrets.get(beside(device, passwordSecret))
	switch {
	case secret == nil:
		return "CredentialsSecretNotFound", "secret " + passwordSecret + " not found"
	case behavior.SilentBMC:
		return "Error", fmt.Sprintf("dial tcp %s:443: connect: no route to host", standin.Text(device, "spec", "bmcIp"))
	case behavior.OtherPassword || standin.Text(secret, "data", "password") != base64.StdEncoding.EncodeToString([]byte(DPUPassword)):
		return "BMCAuthenticationFailed", "the given password is wrong"
	}
	return "", ""
}

func (p *Provisioner) countReset(serial string) { p.withCard(serial, func(c *card) { c.resets++ }) }

// FactoryResets counts how often a DPU's BMC was reset.
func (p *Provisioner) FactoryResets(serial string) int { return p.card(serial).resets }
