package provisioning

import (
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/feed"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/kube"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/owner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/objects"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/provisioning/profile"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/watcher"
)

func bridgeOf(resource *v1alpha1.DPUProfile) watcher.Interest {
	return in(kube.Bridge, resource.Namespace, resource.Spec.BridgeRef.Name)
}

func (w *Watcher) sharedPassword() watcher.Interest {
	return in(kube.Secret, w.namespaces.DPF, objects.PasswordSecret)
}

func (w *Watcher) profileInterests(resource *v1alpha1.DPUProfile) []watcher.Interest {
	key := kube.KeyOf(resource)
	return []watcher.Interest{
		bridgeOf(resource), w.sharedPassword(),
		in(kube.ConfigMap, key.Namespace, resource.Spec.BootTemplateRef.Name),
		in(kube.Secret, key.Namespace, resource.Spec.DPUBMCSecretRef.Name),
		in(kube.DPUCluster, "", objects.ClusterLabel(key)),
		in(objects.Set, "", objects.DeploymentName(key)),
	}
}

func (w *Watcher) watchForProfiles() {
	dpf := w.namespaces.DPF
	toMaker := func(_ kube.Key, found trace) { w.notifyMaker(found.labels) }
	w.follow(objects.BFB, dpf, field("status", "phase"), toMaker)
	for _, kind := range []kube.Kind{objects.Flavor, objects.Deployment, objects.ServiceTemplate, objects.ServiceConfiguration, objects.OperatorConfig} {
		w.follow(kind, dpf, nil, toMaker)
	}
	w.follow(objects.Set, dpf, func(set *kube.Object) (any, string) { return nil, objects.ViewSet(set).Selects }, func(_ kube.Key, found trace) {
		if behindDeployment := w.profiles.Interested(in(objects.Set, "", found.refers)); len(behindDeployment) > 0 {
			w.profiles.Notify(behindDeployment[0])
			return
		}
		w.notifyMaker(found.labels)
	})

	w.follow(kube.DPUCluster, "", nil, func(key kube.Key, found trace) {
		for _, bridge := range w.bridges.Interested(in(kube.DPUCluster, key.Namespace, key.Name)) {
			w.notifyProfilesOf(bridge)
		}
		for label := range found.labels {
			w.profiles.NotifyInterested(in(kube.DPUCluster, "", label))
		}
	})
	toBridge := func(kind kube.Kind) func(kube.Key, trace) {
		return func(_ kube.Key, found trace) {
			if maker, made := owner.FromLabels(kind, found.labels); made {
				w.notifyProfilesOf(maker.Bridge)
			}
		}
	}
	w.follow(kube.HostedCluster, "", field("status", "ignitionEndpoint"), toBridge(kube.HostedCluster))
	w.follow(kube.NodePool, "", field("metadata", "annotations", profile.AnnotationConfigVersion), toBridge(kube.NodePool))

	w.feeds = append(w.feeds,
		feed.NewStream(w.source, kube.Secret, "", w.secretChanged),
		feed.NewStream(w.source, kube.ConfigMap, "", func(configMap metav1.Object) {
			w.profiles.NotifyInterested(in(kube.ConfigMap, configMap.GetNamespace(), configMap.GetName()))
			if _, made := objects.ProfileOf(configMap.GetLabels()); made || configMap.GetLabels()[objects.LabelBootTemplate] != "" {
				w.notifyMaker(configMap.GetLabels())
			}
		}))
	w.bridges.Table.Subscribe(w.bridgeChanged)
	w.profiles.Table.Subscribe(w.profileChanged)
}

// notifyMaker signals the profile that an object was made for. A stranger's object may be in any profile's way.
func (w *Watcher) notifyMaker(labels map[string]string) {
	if key, made := objects.ProfileOf(labels); made {
		w.profiles.Notify(key)
	} else {
		w.profiles.NotifyAll()
	}
}

func (w *Watcher) notifyProfilesOf(bridge kube.Key) {
	w.profiles.NotifyInterested(in(kube.Bridge, bridge.Namespace, bridge.Name))
}

func (w *Watcher) secretChanged(secret metav1.Object) {
	interest := in(kube.Secret, secret.GetNamespace(), secret.GetName())
	w.profiles.NotifyInterested(interest)
	w.hosts.NotifyInterested(interest)
	if name := secret.GetName(); name != profile.IgnitionCASecret && !strings.HasPrefix(name, profile.TokenPrefix) {
		return
	}
	for _, bridge := range w.bridges.All() {
		if owner.ControlPlaneNamespace(bridge) == secret.GetNamespace() {
			w.notifyProfilesOf(kube.KeyOf(bridge))
		}
	}
}

func (w *Watcher) bridgeChanged(key kube.Key, before, after **v1alpha1.DPFHCPBridge) {
	relevant := func(bridge *v1alpha1.DPFHCPBridge) [3]any {
		return [3]any{profile.BridgeReady(bridge), bridge.DeletionTimestamp != nil, bridge.Status.Endpoint}
	}
	if before == nil || after == nil || relevant(*before) != relevant(*after) {
		w.notifyProfilesOf(key)
	}
}

func (w *Watcher) profileChanged(key kube.Key, before, after **v1alpha1.DPUProfile) {
	if after == nil {
		w.bridges.Notify(bridgeOf(*before).Key)
		// Another profile may have to take over DPF's password Secret.
		w.profiles.NotifyInterested(w.sharedPassword())
	}
	// A host looks for itself before it acts, so it need not hear that its profile has stopped being usable.
	if before == nil || after == nil || profile.Usable(*after) && !profile.Usable(*before) ||
		((*before).DeletionTimestamp == nil) != ((*after).DeletionTimestamp == nil) ||
		!reflect.DeepEqual((*before).Status.Published, (*after).Status.Published) {
		w.hosts.NotifyInterested(in(objects.ProfileKind, key.Namespace, key.Name))
	}
}
