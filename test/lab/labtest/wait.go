package labtest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

// Timeout bounds every wait. LAB_TIMEOUT, such as 20s, makes failures come sooner.
var Timeout = timeoutFromEnv()

func timeoutFromEnv() time.Duration {
	if timeout, err := time.ParseDuration(os.Getenv("LAB_TIMEOUT")); err == nil {
		return timeout
	}
	return 2 * time.Minute
}

// Eventually waits until check returns nil. On a timeout the test ends with the
// last error, the bridge's status and what the product logged about it.
func (f *Fixture) Eventually(check func() error) {
	f.T.Helper()
	began := time.Now()
	timeout := cmp.Or(f.Timeout, Timeout)
	deadline := began.Add(timeout)
	// A long wait polls slowly, or many of them would starve the servers that they wait for.
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, max(250*time.Millisecond, time.Since(began)/5), time.Second) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			f.fail("after %s: %v", timeout, err)
		}
		<-time.After(pause)
	}
}

// WaitFor waits until the bridge satisfies a test. Every status that it sees on the way must follow the conventions.
func (f *Fixture) WaitFor(what string, satisfied func(*v1alpha1.DPFHCPBridge) bool) *v1alpha1.DPFHCPBridge {
	f.T.Helper()
	var bridge *v1alpha1.DPFHCPBridge
	f.Eventually(func() error {
		f.T.Helper()
		bridge = &v1alpha1.DPFHCPBridge{}
		if err := f.Lab.Client.Get(f.Ctx, f.Key(), bridge); err != nil {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
		if err := CheckConventions(bridge.Generation, bridge.Status.Progress); err != nil {
			f.fail("status breaks the conventions: %v\nas seen:\n%s", err, describe(bridge.Status))
		}
		if !satisfied(bridge) {
			return fmt.Errorf("still waiting for %s", what)
		}
		return nil
	})
	return bridge
}

// WaitReady waits for Ready=True at the current generation.
func (f *Fixture) WaitReady() *v1alpha1.DPFHCPBridge {
	f.T.Helper()
	return f.WaitCondition(v1alpha1.ConditionReady, metav1.ConditionTrue, "")
}

// WaitCondition waits for a condition at the current generation, with a reason
// (any, if empty) and a message that contains each of the fragments.
func (f *Fixture) WaitCondition(kind string, status metav1.ConditionStatus, reason string, fragments ...string) *v1alpha1.DPFHCPBridge {
	f.T.Helper()
	return f.WaitFor(fmt.Sprintf("%s=%s %s %q", kind, status, reason, fragments), func(b *v1alpha1.DPFHCPBridge) bool {
		c := meta.FindStatusCondition(b.Status.Conditions, kind)
		return c != nil && c.Status == status && c.ObservedGeneration == b.Generation &&
			(reason == "" || c.Reason == reason) && containsAll(c.Message, fragments)
	})
}

// WaitFalse is WaitCondition for a condition that is False.
func (f *Fixture) WaitFalse(kind, reason string, fragments ...string) *v1alpha1.DPFHCPBridge {
	f.T.Helper()
	return f.WaitCondition(kind, metav1.ConditionFalse, reason, fragments...)
}

// WaitGone waits until the bridge no longer exists.
func (f *Fixture) WaitGone() {
	f.T.Helper()
	f.WaitDeleted(f.Bridge)
}

// WaitDeleted waits until an object of the management cluster no longer exists.
func (f *Fixture) WaitDeleted(object client.Object) {
	f.T.Helper()
	f.Eventually(func() error {
		err := f.Lab.Client.Get(f.Ctx, client.ObjectKeyFromObject(object), object.DeepCopyObject().(client.Object))
		if apierrors.IsNotFound(err) {
			return nil
		}
		return errors.Join(fmt.Errorf("%T %s is still there", object, client.ObjectKeyFromObject(object)), err)
	})
}

// WaitNothingLeft waits until nothing carries the bridge's labels and the DPUCluster
// has no reference that this bridge left dangling. The wait is for the garbage
// collector, which removes what HyperShift made with copies of those labels.
func (f *Fixture) WaitNothingLeft() {
	f.T.Helper()
	f.Eventually(func() error {
		left, err := f.Lab.Owned(f.Ctx, f.Key())
		if err != nil || len(left) > 0 {
			return errors.Join(fmt.Errorf("left behind: %v", left), err)
		}
		cluster := dpf.Object("DPUCluster", "", "")
		if err := f.Lab.Client.Get(f.Ctx, f.DPUClusterKey(), cluster); apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
			return nil
		} else if err != nil {
			return err
		}
		secret := client.ObjectKey{Namespace: cluster.GetNamespace(), Name: standin.Text(cluster, "spec", "kubeconfig")}
		if cluster.GetAnnotations()[v1alpha1.AnnotationKubeconfigSetBy] == "" {
			return nil
		}
		// Another bridge may be using the DPUCluster.
		if err := f.Lab.Client.Get(f.Ctx, secret, &corev1.Secret{}); err != nil {
			return fmt.Errorf("DPUCluster %s is still marked as ours: %w", f.DPUClusterKey(), err)
		}
		return nil
	})
}

func containsAll(text string, fragments []string) bool {
	return !slices.ContainsFunc(fragments, func(fragment string) bool { return !strings.Contains(text, fragment) })
}

// fail ends the test with all that helps to see why.
func (f *Fixture) fail(format string, args ...any) {
	f.T.Helper()
	var report strings.Builder
	var bridge v1alpha1.DPFHCPBridge
	if err := f.Lab.Client.Get(f.Ctx, f.Key(), &bridge); err != nil {
		fmt.Fprintf(&report, "bridge %s: %v\n", f.Key(), err)
	} else {
		fmt.Fprintf(&report, "bridge %s, generation %d:\n%s", f.Key(), bridge.Generation, describe(bridge.Status))
	}
	for _, product := range f.Lab.Products() {
		mine := regexp.MustCompile(`(?m)^.*\b`+regexp.QuoteMeta(f.Bridge.Namespace)+`\b.*$`).FindAllString(product.Log(), -1)
		if !product.Running() || len(mine) == 0 {
			mine = strings.Split(product.LogTail(10), "\n")
		}
		fmt.Fprintf(&report, "log of the product (PID %d, running: %t):\n", product.PID(), product.Running())
		for _, line := range mine[max(0, len(mine)-10):] {
			fmt.Fprintf(&report, "  %.600s\n", line)
		}
	}
	f.T.Fatalf("%s\n%s", fmt.Sprintf(format, args...), &report)
}

// describe is a status in few lines.
func describe(status v1alpha1.DPFHCPBridgeStatus) string {
	var text strings.Builder
	for _, c := range status.Conditions {
		fmt.Fprintf(&text, "  %s=%s %s (generation %d) %s\n", c.Type, c.Status, c.Reason, c.ObservedGeneration, c.Message)
	}
	if operation := status.Operation; operation != nil {
		for _, step := range operation.Steps {
			fmt.Fprintf(&text, "  %s/%s: %s %s %s\n", operation.Type, step.Name, step.State, step.Message, step.LastError)
		}
	}
	status.Conditions, status.Operation, status.Workflow = nil, nil, nil
	rest, _ := json.Marshal(status)
	return fmt.Sprintf("%s  %s\n", &text, rest)
}
