package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/kubelet"
)

const (
	sample         = "deploy/samples/bridge.yaml"
	sampleImages   = "deploy/samples/images.yaml"
	upgradeVersion = "4.19.1"
	dpus           = 3
)

func (d *demo) create(ctx context.Context) error {
	if err := d.kubectl(ctx, "apply", "-f", sampleImages, "-f", sample); err != nil {
		return err
	}
	var bridges v1alpha1.DPFHCPBridgeList
	if err := d.lab.Client.List(ctx, &bridges); err != nil {
		return err
	}
	if len(bridges.Items) != 1 {
		return fmt.Errorf("%s should hold one bridge, not %d", sample, len(bridges.Items))
	}
	d.bridge = &bridges.Items[0]
	if err := d.follow(ctx, d.isReady); err != nil {
		return err
	}
	return d.showBridge(ctx)
}

func (d *demo) join(ctx context.Context) error {
	hosted, err := d.lab.SharedHosted(ctx)
	if err != nil {
		return err
	}
	cluster := client.ObjectKey{Namespace: d.bridge.Spec.DPUClusterRef.Namespace, Name: d.bridge.Spec.DPUClusterRef.Name}
	for i := 1; i <= dpus; i++ {
		node := kubelet.New(hosted.Config, fmt.Sprintf("host-%d-dpu-0", i), fmt.Sprintf("192.0.2.%d", 100+i))
		dpu := dpf.NewDPU(lab.DPFNamespace, node.Name, cluster)
		if err := dpf.CreateDPU(ctx, d.lab.Client, dpu, dpf.PhaseClusterConfig); err != nil {
			return err
		}
		began := time.Now()
		if err := node.Join(ctx); err != nil {
			return err
		}
		passed(node.Name, time.Since(began), "Both CSRs were approved and signed, and the Node is Ready.")
		if err := dpf.SetPhase(ctx, d.lab.Client, dpu, dpf.PhaseReady); err != nil {
			return err
		}
	}

	stranger := kubelet.New(hosted.Config, "stranger")
	if _, err := stranger.BootstrapRequest().Send(ctx, hosted.Config); err != nil {
		return err
	}
	err = d.follow(ctx, func() bool {
		status := d.bridge.Status
		return status.DPUs != nil && status.DPUs.Joined == dpus && status.CSRs != nil &&
			len(status.CSRs.Newest) == 1 && status.CSRs.Newest[0].Node == stranger.Name
	})
	if err != nil {
		return err
	}
	say("A fourth machine asks too, and is held: %s", d.bridge.Status.CSRs.Newest[0].Message)
	return d.showBridge(ctx)
}

func (d *demo) upgrade(ctx context.Context) error {
	patch := fmt.Sprintf(`{"spec":{"ocpReleaseImage":%q}}`, lab.ReleaseImage(upgradeVersion))
	if err := d.kubectl(ctx, "patch", "dpfbridge", "-n", d.bridge.Namespace, d.bridge.Name, "--type=merge", "-p", patch); err != nil {
		return err
	}
	if err := d.follow(ctx, func() bool { return d.isReady() && d.bridge.Status.Version.ControlPlane == upgradeVersion }); err != nil {
		return err
	}
	return d.showBridge(ctx)
}

func (d *demo) remove(ctx context.Context) error {
	// DPF deletes a DPU's Node through the kubeconfig, so DPUs go before their cluster.
	if err := d.kubectl(ctx, "delete", "dpu", "--all", "-n", lab.DPFNamespace); err != nil {
		return err
	}
	if err := d.kubectl(ctx, "delete", "dpfbridge", "-n", d.bridge.Namespace, d.bridge.Name, "--wait=false"); err != nil {
		return err
	}
	if err := d.follow(ctx, d.isHeld); err != nil {
		return err
	}
	say("The sample has deletionProtection, so nothing goes until a person confirms it.")
	if err := d.kubectl(ctx, "annotate", "dpfbridge", "-n", d.bridge.Namespace, d.bridge.Name, v1alpha1.AnnotationConfirmDelete+"="+string(d.bridge.UID)); err != nil {
		return err
	}
	if err := d.follow(ctx, func() bool { return false }); !errors.Is(err, errGone) {
		return err
	}
	var left []string
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (_ bool, err error) {
		left, err = d.lab.Owned(ctx, client.ObjectKeyFromObject(d.bridge))
		return len(left) == 0, err
	})
	if err != nil {
		return fmt.Errorf("left behind: %v: %w", left, err)
	}
	say("The bridge is gone, and nothing that was made for it is left.")
	return nil
}

func (d *demo) isReady() bool { return isReady(d.bridge.Generation, d.bridge.Status.Progress) }

func (d *demo) isHeld() bool {
	stalled := meta.FindStatusCondition(d.bridge.Status.Conditions, v1alpha1.ConditionStalled)
	return stalled != nil && stalled.Reason == v1alpha1.ReasonDeletionProtected
}

func (d *demo) follow(ctx context.Context, done func() bool) error {
	return follow(ctx, d, &v1alpha1.DPFHCPBridgeList{}, d.bridge, func(b *v1alpha1.DPFHCPBridge) (v1alpha1.Progress, bool) {
		d.bridge = b
		return b.Status.Progress, done()
	})
}

func (d *demo) showBridge(ctx context.Context) error {
	return d.kubectl(ctx, "get", "dpfbridge", "-n", d.bridge.Namespace)
}
