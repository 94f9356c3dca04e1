package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/kubelet"
)

// againstFloor runs a measurement with joining DPUs twice: approved by the product, and by a bare client that approves everything.
func (b *bench) againstFloor(ctx context.Context, dpus int, measure func(hosted *lab.Hosted, kubelets []*kubelet.Kubelet, floor bool) error) error {
	run := func(l *lab.Lab, floor bool) error {
		hosted, err := l.SharedHosted(ctx)
		if err != nil {
			return err
		}
		kubelets, err := expectDPUs(ctx, l, hosted, dpus)
		if err != nil {
			return err
		}
		if floor {
			ctx, stop := context.WithCancel(ctx)
			defer stop()
			if err := approveEverything(ctx, hosted); err != nil {
				return err
			}
		}
		return measure(hosted, kubelets, floor)
	}
	if err := b.withProduct(ctx, quiet, func(l *lab.Lab, _ *lab.Product) error { return run(l, false) }); err != nil {
		return err
	}
	return b.withLab(ctx, lab.Options{WithoutAudit: true, WithoutTemporal: true}, func(l *lab.Lab) error { return run(l, true) })
}

func expectDPUs(ctx context.Context, l *lab.Lab, hosted *lab.Hosted, count int) ([]*kubelet.Kubelet, error) {
	kubelets := make([]*kubelet.Kubelet, count)
	return kubelets, each(ctx, count, clients, func(ctx context.Context, i int) error {
		name := fmt.Sprintf("dpu-%04d", i)
		kubelets[i] = kubelet.New(hosted.Config, name, fmt.Sprintf("2001:db8:d::%x", i+1))
		return dpf.CreateDPU(ctx, l.Client, dpf.NewDPU(lab.DPFNamespace, name, warmSite.key()), dpf.PhaseClusterConfig)
	})
}

func approveEverything(ctx context.Context, hosted *lab.Hosted) error {
	factory := informers.NewSharedInformerFactory(hosted.Clientset, 0)
	_, err := factory.Certificates().V1().CertificateSigningRequests().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) {
			csr := object.(*kubelet.CSR).DeepCopy()
			csr.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{{Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue}}
			go func() {
				// One that fails leaves its kubelet waiting, which fails the run.
				_, _ = hosted.Clientset.CertificatesV1().CertificateSigningRequests().UpdateApproval(ctx, csr.Name, csr, metav1.UpdateOptions{})
			}()
		},
	})
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())
	return err
}

// oneCSR sends each CSR as soon as the one before is approved.
func (b *bench) oneCSR(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	waits := map[bool]samples{}
	err := b.againstFloor(ctx, b.scaled(200), func(hosted *lab.Hosted, kubelets []*kubelet.Kubelet, floor bool) (err error) {
		waits[floor], err = oneByOne(ctx, hosted, kubelets)
		return err
	})
	if err == nil {
		report("One CSR, created to approved", "median %s, p99 %s (n=%d); floor %s, p99 %s",
			waits[false].quantile(0.5), waits[false].quantile(0.99), len(waits[false]), beside(waits[false].quantile(0.5), waits[true].quantile(0.5)), waits[true].quantile(0.99))
	}
	return err
}

// oneByOne also gives the waits so far if it fails.
func oneByOne(ctx context.Context, hosted *lab.Hosted, kubelets []*kubelet.Kubelet) (waits samples, err error) {
	events, err := hosted.Clientset.CertificatesV1().CertificateSigningRequests().Watch(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return nil, err
	}
	defer events.Stop()
	for _, node := range kubelets {
		request, began := node.BootstrapRequest(), time.Now()
		sent, err := request.Send(ctx, hosted.Config)
		if err != nil {
			return waits, err
		}
		for approved := false; !approved; {
			event, open := <-events.ResultChan()
			if !open {
				return waits, errors.New("the watch on CSRs ended")
			}
			csr, ok := event.Object.(*kubelet.CSR)
			approved = ok && csr.Name == sent.Name && kubelet.Approved(csr)
		}
		waits = append(waits, time.Since(began))
	}
	return waits, nil
}

// manyDPUs boots all kubelets together, and ends when the last has its serving certificate.
func (b *bench) manyDPUs(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	count, measured := b.scaled(1000), map[bool]timing{}
	err := b.againstFloor(ctx, count, func(_ *lab.Hosted, kubelets []*kubelet.Kubelet, floor bool) (err error) {
		measured[floor], err = timed(func() error {
			return each(ctx, count, count, func(ctx context.Context, i int) error { return kubelets[i].Join(ctx) })
		})
		return err
	})
	if err == nil {
		report(fmt.Sprintf("%d DPUs joining at once", count), "%s; floor %s", seconds(measured[false].took), beside(measured[false].took, measured[true].took))
		report("  CPU", "%s", measured[false].cpu)
	}
	return err
}
