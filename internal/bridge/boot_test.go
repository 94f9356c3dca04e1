package bridge

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/boottemplate"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/ignition"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

func inDPF(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: resource.DefaultNamespaces.DPF, Name: name}
}

// deployingSite is a running site with a DPUDeployment, and all that its template is built from.
func deployingSite(t *testing.T) *site {
	s := runningSite(t)
	s.bridge.Spec.DPUDeploymentRef = &v1alpha1.ObjectReference{Namespace: resource.DefaultNamespaces.DPF, Name: "hbn"}
	s.cluster().Status.IgnitionEndpoint = "ignition.example.com"
	s.nodePool().Annotations[boottemplate.AnnotationConfigVersion] = "hash"
	s.add(
		&dpf.DPFOperatorConfig{ObjectMeta: inDPF("config"), Spec: dpf.DPFOperatorConfigSpec{ProvisioningController: dpf.ProvisioningController{EnableDynamicBFCFGTemplates: true}}},
		&dpf.DPUDeployment{ObjectMeta: inDPF("hbn"), Spec: dpf.DPUDeploymentSpec{DPUs: dpf.DeploymentDPUs{BFB: "rhcos", Flavor: "one", DPUSets: []dpf.DeploymentSet{{}}}}},
		&dpf.DPUFlavor{ObjectMeta: inDPF("one"), Spec: runtime.RawExtension{Raw: []byte("{}")}},
		&dpf.DPUFlavor{ObjectMeta: inDPF("two"), Spec: runtime.RawExtension{Raw: []byte("{}")}},
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "site-dpus", Name: "token-dpus-hash"}, Data: map[string][]byte{"token": []byte("first")}},
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "site-dpus", Name: boottemplate.CASecret}, Data: map[string][]byte{corev1.TLSCertKey: []byte("ca")}},
	)
	return s
}

func publishedSite(t *testing.T) *site {
	s := deployingSite(t)
	s.publish("template")
	return s
}

func (s *site) publish(content string) {
	s.state.BootTemplates = true
	s.add(s.plan().Boot.Templates[0].Want(content).Object)
}

func (s *site) deployment() *dpf.DPUDeployment { return find[dpf.DPUDeployment](s, "") }
func (s *site) config() *dpf.DPFOperatorConfig { return find[dpf.DPFOperatorConfig](s, "") }
func (s *site) template() *corev1.ConfigMap    { return find[corev1.ConfigMap](s, templateInfix) }

func (s *site) addCard(flavor, phase string, change ...func(*dpf.DPU)) {
	dpu := &dpf.DPU{ObjectMeta: inDPF("card"), Status: dpf.DPUStatus{Phase: phase}, Spec: dpf.DPUSpec{BFB: "rhcos", DPUFlavor: flavor, Cluster: dpf.ClusterRef(DPUClusterKey(s.bridge))}}
	dpu.Labels = map[string]string{LabelDeployment: resource.DefaultNamespaces.DPF + "_hbn"}
	for _, apply := range change {
		apply(dpu)
	}
	s.add(dpu)
}

// addCopy copies the template, as a person or another operator might.
func (s *site) addCopy() *corev1.ConfigMap {
	copied := s.template().DeepCopy()
	copied.Name = "theirs"
	s.add(copied)
	return copied
}

// bootOutline adds the condition's reason, and the flavors whose templates are to be written or deleted.
func bootOutline(plan *Plan) string {
	words := []string{outline(plan)}
	if condition := meta.FindStatusCondition(plan.status.Conditions, bootCondition); condition != nil {
		words = append(words, condition.Reason)
	}
	if plan.Boot != nil {
		for _, template := range plan.Boot.Stale() {
			words = append(words, "write:"+template.Flavor.Name)
		}
		for _, unused := range plan.Boot.Unused {
			words = append(words, "delete:"+boottemplate.TargetOf(unused).Flavor.Name)
		}
	}
	return strings.Join(words, " ")
}

func (c cases) runBoot(t *testing.T, start func(*testing.T) *site) {
	for name, tc := range c {
		t.Run(name, func(t *testing.T) {
			s := start(t)
			tc.change(s)
			assert.Equal(t, tc.want, bootOutline(s.plan()))
		})
	}
}

func TestWhatATemplateWaitsFor(t *testing.T) {
	selecting := func(s *site) { s.deployment().Spec.DPUs.DPUSets[0].DPUClusterSelector = map[string]string{"site": "a"} }
	ofProfile := map[string]string{v1alpha1.LabelProfileNamespace: "site", v1alpha1.LabelProfileName: "hbn"}
	const publishes = "Publish Pending write:one"
	cases{
		"nothing":                 {func(*site) {}, publishes},
		"the deployment":          {func(s *site) { s.remove(s.deployment()) }, "idle DPUDeploymentNotFound"},
		"its flavor":              {func(s *site) { s.deployment().Spec.DPUs.Flavor = "three" }, "idle DPUFlavorNotFound"},
		"a BFB's name":            {func(s *site) { s.deployment().Spec.DPUs.BFB = "" }, "idle DPUDeploymentMismatch"},
		"DPF's config":            {func(s *site) { s.remove(s.config()) }, "idle DPFMisconfigured"},
		"not DPF's switch":        {func(s *site) { s.config().Spec.ProvisioningController.EnableDynamicBFCFGTemplates = false }, "Publish DPFMisconfigured write:one"},
		"a selector that matches": {selecting, "idle DPUDeploymentMismatch"},
		"not a second selector": {func(s *site) {
			selecting(s)
			s.deployment().Spec.DPUs.DPUSets = append(s.deployment().Spec.DPUs.DPUSets, dpf.DeploymentSet{})
		}, publishes},
		"not a labelled cluster": {func(s *site) { selecting(s); find[dpf.DPUCluster](s, "").Labels = map[string]string{"site": "a"} }, publishes},
		"not sets of its own":    {func(s *site) { s.deployment().Spec.DPUs.DPUSets = nil }, publishes},
		"a deployment that is no profile's": {func(s *site) {
			s.deployment().Name, s.deployment().Labels = "hbn-"+resource.Digest("site", "hbn"), ofProfile
			s.bridge.Spec.DPUDeploymentRef.Name = s.deployment().Name
		}, "idle DPUDeploymentMismatch"},
		"not a copy of a profile's": {func(s *site) { s.deployment().Labels = ofProfile }, publishes},
		"valid additions": {func(s *site) {
			s.bridge.Spec.BootAdditions = &v1alpha1.BootAdditions{Files: []v1alpha1.BootFile{{Path: "/usr/bin/x"}}}
		}, "idle BootTemplateInvalid"},
		"a rival's going": {func(s *site) {
			s.publish("theirs")
			s.addCopy()
			s.remove(s.template())
		}, "idle BootTemplateConflict"},
		"the token":         {func(s *site) { s.remove(find[corev1.Secret](s, "token")) }, "Publish IgnitionUnavailable write:one"},
		"the cluster":       {func(s *site) { s.condition("Available", metav1.ConditionFalse, "") }, "idle Pending write:one"},
		"a repair":          {func(s *site) { s.remove(s.pool()) }, "Repair resumed drift:pool Pending write:one"},
		"an upgrade":        {func(s *site) { s.bridge.Spec.OCPReleaseImage = image("4.22.1-multi") }, "Upgrade Pending write:one"},
		"not a held change": {func(s *site) { s.bridge.Spec.OCPReleaseImage = image("4.24.0-multi") }, "Publish held:MinorSkipped Pending write:one"},
	}.runBoot(t, deployingSite)
}

func TestWhatAPublishedTemplateFollows(t *testing.T) {
	const outdated, renewed, fine = "Publish Pending write:one", "Publish AsExpected write:one", "idle AsExpected"
	unlabel := func(s *site) { OwnerOf(s.bridge, s.state).Unlabel(s.template()) }
	cases{
		"nothing":     {func(*site) {}, fine},
		"a new token": {func(s *site) { find[corev1.Secret](s, "token").Data["token"] = []byte("second") }, renewed},
		"a new ignition": {func(s *site) {
			s.nodePool().Annotations[boottemplate.AnnotationConfigVersion], find[corev1.Secret](s, "token").Name = "new", "token-dpus-new"
		}, outdated},
		"DPF's MTU":           {func(s *site) { s.config().Spec.Networking.HighSpeedMTU = 9000 }, outdated},
		"a flavor made again": {func(s *site) { find[dpf.DPUFlavor](s, "one").Spec.Raw = []byte(`{"ovs":{"rawConfigScript":"true"}}`) }, outdated},
		"additions": {func(s *site) {
			s.bridge.Spec.BootAdditions = &v1alpha1.BootAdditions{Files: []v1alpha1.BootFile{{Path: "/etc/motd"}}}
		}, outdated},
		"edited content":       {func(s *site) { s.template().Data[dpf.BootTemplateKey] = "edited" }, outdated},
		"DPF's label removed":  {func(s *site) { delete(s.template().Labels, dpf.LabelBootTemplate) }, outdated},
		"a predecessor's":      {func(s *site) { s.template().Labels[v1alpha1.LabelBridgeUID] = "earlier" }, renewed},
		"orphaned":             {unlabel, renewed},
		"another cluster's":    {func(s *site) { unlabel(s); s.template().Annotations[annotationCluster] = "site/other" }, "idle NameTaken"},
		"another bridge's":     {func(s *site) { s.template().Labels[v1alpha1.LabelBridgeName] = "other" }, "idle NameTaken"},
		"a copy":               {func(s *site) { s.addCopy() }, "idle BootTemplateConflict"},
		"a copy that is idle":  {func(s *site) { delete(s.addCopy().Labels, dpf.LabelBootTemplate) }, fine},
		"a state that is lost": {func(s *site) { s.state.BootTemplates = false }, "Publish AsExpected"},
		"no deployment":        {func(s *site) { s.remove(s.deployment()) }, "idle DPUDeploymentNotFound"},
		"no reference":         {func(s *site) { s.bridge.Spec.DPUDeploymentRef = nil; s.addCopy(); s.addCard("one", "Prepare BFB") }, "Prune delete:one"},
	}.runBoot(t, publishedSite)
}

func TestAnEarlierFlavorHasATemplateWhileADPUMayAskForIt(t *testing.T) {
	const kept, pruned = "Publish Pending write:two", "Prune Pending write:two delete:one"
	foreign := func(dpu *dpf.DPU) { dpu.Labels = nil }
	cases{
		"no DPU":                 {func(*site) {}, pruned},
		"one that waits":         {func(s *site) { s.addCard("one", "Node Effect") }, kept},
		"one with no cluster":    {func(s *site) { s.addCard("one", "", func(dpu *dpf.DPU) { dpu.Spec.Cluster = dpf.ClusterRef{} }) }, kept},
		"an earlier reference's": {func(s *site) { s.addCard("one", "Rebooting", foreign) }, kept},
		"one that is Ready":      {func(s *site) { s.addCard("one", dpf.PhaseReady) }, pruned},
		"one that has failed":    {func(s *site) { s.addCard("one", dpf.PhaseError) }, pruned},
		"another cluster's":      {func(s *site) { s.addCard("one", "Pending", func(dpu *dpf.DPU) { dpu.Spec.Cluster.Name = "other" }) }, pruned},
		"one made too late":      {func(s *site) { s.remove(s.template()); s.addCard("one", "Pending") }, kept + " write:one"},
		"a stranger's":           {func(s *site) { s.remove(s.template()); s.addCard("one", "Pending", foreign) }, kept},
		"one that another serves": {func(s *site) {
			s.addCopy()
			s.remove(s.template())
			s.addCard("one", "Pending")
		}, kept},
	}.runBoot(t, func(t *testing.T) *site {
		s := publishedSite(t)
		s.deployment().Spec.DPUs.Flavor = "two"
		return s
	})
}

func TestALargeTemplateNamesTheFlavorsAnnotation(t *testing.T) {
	s := deployingSite(t)
	s.publish(strings.Repeat("x", ignition.DPFLimit))
	plan := s.plan()
	require.Equal(t, "idle BootTemplateTooLarge", bootOutline(plan))
	assert.Contains(t, plan.Boot.Problems[0].Message, "annotate DPUFlavor dpf-operator-system/one with "+ignition.AnnotationSkipSizeCheck)
	find[dpf.DPUFlavor](s, "one").Annotations = map[string]string{ignition.AnnotationSkipSizeCheck: ""}
	assert.Equal(t, "idle AsExpected", bootOutline(s.plan()))
}

// refusing fails every read that only a boot template needs.
type refusing struct{ client.Reader }

var errRefused = errors.New("refused")

func (r refusing) Get(ctx context.Context, key resource.Key, into client.Object, options ...client.GetOption) error {
	if key.Namespace == resource.DefaultNamespaces.DPF || key.Namespace == "site-dpus" && key.Name != "kube-apiserver" {
		return errRefused
	}
	return r.Reader.Get(ctx, key, into, options...)
}

func (r refusing) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	if new(client.ListOptions).ApplyOptions(options).Namespace == resource.DefaultNamespaces.DPF {
		return fmt.Errorf("%T: %w", into, errRefused)
	}
	return r.Reader.List(ctx, into, options...)
}

func TestInputsThatCannotBeReadHoldUpOnlyTheTemplate(t *testing.T) {
	cases{
		"nothing else to do": {func(*site) {}, "Publish Pending"},
		"a repair":           {func(s *site) { s.remove(s.pool()) }, "Repair resumed drift:pool Pending"},
		"a bridge without the field reads none": {func(s *site) {
			s.bridge.Spec.DPUDeploymentRef, s.state.BootTemplates = nil, false
			assert.Nil(s.t, s.plan().Boot)
		}, "idle"},
	}.runBoot(t, func(t *testing.T) *site {
		s := publishedSite(t)
		s.through = func(reader client.Reader) client.Reader { return refusing{reader} }
		return s
	})
}

func TestABridgesOwnTemplateHoldsUpNoProfile(t *testing.T) {
	missing := map[string]string{bootCondition: v1alpha1.ReasonDPUDeploymentNotFound}
	for name, tc := range map[string]struct {
		progress *v1alpha1.Progress
		settled  bool
	}{
		"a missing deployment": {progressWith(nil, missing), true},
		"a silent server":      {progressWith(at(v1alpha1.OperationPublish, "Publish", v1alpha1.StepWaiting, v1alpha1.ReasonIgnitionUnavailable), nil), true},
		"an upgrade":           {progressWith(at(v1alpha1.OperationUpgrade, "Tidy", v1alpha1.StepRunning, ""), missing), false},
		"an outage":            {progressWith(nil, map[string]string{clusterCondition: v1alpha1.ReasonHostedClusterUnavailable}), false},
	} {
		bridge := deployingSite(t).bridge
		bridge.Status.Progress = *tc.progress.DeepCopy()
		assert.False(t, resource.Ready(bridge), name)
		assert.Equal(t, tc.settled, Settled(bridge), name)
		assert.Equal(t, *tc.progress, bridge.Status.Progress, "a cached bridge must not be changed")
	}
}
