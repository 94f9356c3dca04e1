package provisioning

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/datacenter"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/provisioner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/redfish"
)

// A tripwire counts the effects that the product has for one host or profile: writes to the
// management cluster and power commands. At a chosen one it freezes, and no effect happens until it is cut.
type tripwire struct {
	// at is the effect's number, or the words for a power command.
	at     string
	cutOff <-chan struct{}

	mu      sync.Mutex
	names   []string
	effects int
	// tripped describes the effect that it froze at.
	tripped string
}

// pass reports whether an effect may happen.
func (w *tripwire) pass(ctx context.Context, what string) bool {
	if w.isCut() {
		return true
	}
	w.mu.Lock()
	if w.effects++; w.tripped == "" && (w.at == what || w.at == strconv.Itoa(w.effects)) {
		w.tripped = what
	}
	frozen := w.tripped != ""
	w.mu.Unlock()
	if frozen {
		select {
		case <-w.cutOff:
		case <-ctx.Done():
		}
	}
	return !frozen
}

func (w *tripwire) isCut() bool {
	select {
	case <-w.cutOff:
		return true
	default:
		return false
	}
}

func (w *tripwire) frozen() bool {
	_, tripped := w.state()
	return tripped != "" && !w.isCut()
}

func (w *tripwire) state() (effects int, tripped string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.effects, w.tripped
}

// watch counts the writes to objects that mention a name.
func (w *tripwire) watch(name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.names = append(w.names, name)
}

func (w *tripwire) watchHost(h *host) *host {
	w.watch(h.object.Name)
	hook := func(when string) redfish.Hook {
		return func(ctx context.Context, call string) bool {
			return call != redfish.Read && !w.pass(ctx, when+" "+call)
		}
	}
	h.server.Set(func(b *redfish.Behavior) { b.Before, b.After = hook("before"), hook("after") })
	return h
}

func (w *tripwire) concerns(request *admissionv1.AdmissionRequest) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return request.Name != sharedProfile.Name && slices.ContainsFunc(w.names, func(name string) bool {
		return bytes.Contains(request.Object.Raw, []byte(name)) || bytes.Contains(request.OldObject.Raw, []byte(name))
	})
}

// tripwires shows each of the product's writes to the wires, for as long as a test runs.
type tripwires struct {
	mu    sync.Mutex
	wires []*tripwire
}

func layTripwires(s site) *tripwires {
	s.T.Helper()
	const probe = "tripwire-probe"
	all := &tripwires{}
	webhook := registrationv1.ValidatingWebhook{
		Name: "tripwires.example.com",
		MatchConditions: []registrationv1.MatchCondition{{
			Name: "product", Expression: fmt.Sprintf("request.dryRun ? request.name == %q : request.userInfo.username == %q", probe, lab.ProductUser),
		}},
		Rules: []registrationv1.RuleWithOperations{lab.WebhookRule(registrationv1.OperationAll, "", "secrets", "configmaps")},
	}
	for _, group := range []string{v1alpha1.GroupVersion.Group, dpf.GroupVersion.Group, provisioner.ServiceGroupVersion.Group, coordinationv1.GroupName} {
		webhook.Rules = append(webhook.Rules, lab.WebhookRule(registrationv1.OperationAll, group, "*/*"))
	}
	var called atomic.Bool
	remove, err := theLab.ServeWebhook(s.Ctx, webhook, func(ctx context.Context, request *admissionv1.AdmissionRequest) error {
		called.Store(true)
		return all.admit(ctx, request)
	})
	require.NoError(s.T, err)
	s.T.Cleanup(func() { require.NoError(s.T, remove(s.Ctx)) })
	s.Eventually(func() error {
		err := theLab.Client.Create(s.Ctx, datacenter.NewBootTemplate(s.Namespace, probe, ""), client.DryRunAll)
		if err == nil && !called.Load() {
			return errors.New("the API server does not call the webhook yet")
		}
		return err
	})
	return all
}

func (all *tripwires) add(at string, cutOff <-chan struct{}) *tripwire {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.wires = append(all.wires, &tripwire{at: at, cutOff: cutOff})
	return all.wires[len(all.wires)-1]
}

func (all *tripwires) admit(ctx context.Context, request *admissionv1.AdmissionRequest) error {
	all.mu.Lock()
	wires := all.wires
	all.mu.Unlock()
	what := fmt.Sprint("before ", request.Operation, " ", request.Resource.Resource, " ", request.SubResource)
	for _, w := range wires {
		if w.concerns(request) && !w.pass(ctx, what) {
			return apierrors.NewServiceUnavailable("the write was lost")
		}
	}
	return nil
}
