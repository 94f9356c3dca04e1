package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/bfcfg"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/ignition"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/provisioner"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

const published = v1alpha1.ConditionBootTemplatePublished

// These start with the first test that needs them, and so after all that run alone. They leave other tests' objects alone.
var (
	ignitionServer *ignition.Server
	dpfControllers *provisioner.Provisioner
	startDPF       = sync.OnceValue(func() (err error) {
		ctx := context.Background()
		password := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: lab.DPFNamespace, Name: "bmc-shared-password"}, StringData: map[string]string{"password": provisioner.DPUPassword},
		}
		if err := errors.Join(theLab.Client.Create(ctx, dpf.NewOperatorConfig(lab.DPFNamespace, false)), theLab.Client.Create(ctx, password)); err != nil {
			return err
		}
		if ignitionServer, err = ignition.StartChoosy(ctx, theLab); err == nil {
			dpfControllers, err = provisioner.Start(ctx, theLab, 0)
		}
		return err
	})
)

// deployingSite has the objects of the sample DPUDeployment, by kind. They can be changed until they are created.
type deployingSite struct {
	site
	own map[string]*unstructured.Unstructured
}

func newDeployingSite(t *testing.T) deployingSite {
	t.Helper()
	s := deployingSite{newSite(t), map[string]*unstructured.Unstructured{}}
	require.NoError(t, startDPF())
	s.serve(ignition.Behavior{})
	sample, err := os.ReadFile(filepath.Join(theLab.Root, "deploy/samples/dpudeployment.yaml"))
	require.NoError(t, err)
	// The stand-in has no host Node to drain, and the lab has many DPUClusters.
	ours := strings.NewReplacer("sample", s.Namespace, "drain:", "noEffect:", "nameSuffix: dpus", "nameSuffix: dpus\n        dpuClusterSelector: {site: "+s.Namespace+"}")
	for document := range strings.SplitSeq(ours.Replace(string(sample)), "\n---\n") {
		object := &unstructured.Unstructured{}
		require.NoError(t, yaml.UnmarshalStrict([]byte(document), object))
		s.own[object.GetKind()] = object
	}
	s.DPUCluster.SetLabels(map[string]string{"site": s.Namespace})
	s.Bridge.Spec.DPUDeploymentRef = &v1alpha1.ObjectReference{Namespace: lab.DPFNamespace, Name: s.Namespace}
	return s
}

func (s deployingSite) deploy() deployingSite {
	s.T.Helper()
	for _, object := range s.own {
		s.Create(object)
	}
	return s
}

func (s deployingSite) serve(behavior ignition.Behavior) {
	ignitionServer.Set(s.ClusterKey(), func(now *ignition.Behavior) {
		now.Silent, now.IgnoreOverride = behavior.Silent, behavior.IgnoreOverride
	})
}

// templates lists everyone's for the site's DPUCluster.
func (s deployingSite) templates() []corev1.ConfigMap {
	s.T.Helper()
	var all corev1.ConfigMapList
	require.NoError(s.T, s.Lab.Client.List(s.Ctx, &all, client.InNamespace(lab.DPFNamespace), client.MatchingLabels{provisioner.TemplateLabel: "true"}))
	return slices.DeleteFunc(all.Items, func(one corev1.ConfigMap) bool {
		return one.Annotations[provisioner.TemplateLabel+"-cluster-namespace"] != s.Namespace
	})
}

// waitTemplate waits for the only template to be as wanted, and for Ready.
func (s deployingSite) waitTemplate(what string, wanted func(corev1.ConfigMap, ignition.Contents) bool) (template corev1.ConfigMap) {
	s.T.Helper()
	s.Eventually(func() error {
		all := s.templates()
		if len(all) == 1 && all[0].ResourceVersion != template.ResourceVersion {
			template = all[0]
			if contents, err := ignition.Find([]byte(template.Data[provisioner.TemplateKey])); err == nil && wanted(template, contents) {
				return nil
			}
		}
		return fmt.Errorf("none of %d templates has %s", len(all), what)
	})
	s.WaitReady()
	return template
}

func (s deployingSite) waitRewritten(before corev1.ConfigMap) corev1.ConfigMap {
	s.T.Helper()
	return s.waitTemplate("been written again", func(now corev1.ConfigMap, _ ignition.Contents) bool {
		return now.ResourceVersion != before.ResourceVersion
	})
}

// installedFiles renders a template as DPF does, and gives the files that it puts on a DPU's disk.
func (s deployingSite) installedFiles(template corev1.ConfigMap) map[string]string {
	s.T.Helper()
	flavor := s.own["DPUFlavor"]
	data, err := bfcfg.NewData(lab.DPFNamespace, "dpu", "uid", flavor.Object["spec"].(standin.Fields), false, 1500)
	require.NoError(s.T, err)
	config, err := bfcfg.Render(template.Data[provisioner.TemplateKey], data, flavor.GetAnnotations())
	require.NoError(s.T, err)
	live, err := bfcfg.Read(config)
	require.NoError(s.T, err)
	target, err := bfcfg.Read([]byte(live.Files["/var/lib/dpfhcp/target.ign"]))
	require.NoError(s.T, err)
	return target.Files
}

type alwaysOn struct{}

func (alwaysOn) Boots() (int, bool) { return 1, true }

// addCard registers a host with one DPU, as DPF's own discovery does.
func (s deployingSite) addCard(behavior provisioner.Behavior) (serial string) {
	s.T.Helper()
	serial, behavior.NoReboot = "MT"+strings.ToUpper(s.Namespace), true
	dpfControllers.Plug(serial, alwaysOn{})
	dpfControllers.Set(serial, func(b *provisioner.Behavior) { *b = behavior })
	device, node := dpf.Object("DPUDevice", lab.DPFNamespace, s.Namespace), dpf.Object("DPUNode", lab.DPFNamespace, s.Namespace)
	device.Object["spec"] = standin.Fields{"serialNumber": serial, "bmcIp": "203.0.113.1"}
	node.Object["spec"] = standin.Fields{"dpus": []any{standin.Fields{"name": s.Namespace}}, "nodeRebootMethod": standin.Fields{"external": standin.Fields{}}}
	node.SetLabels(map[string]string{"example.com/dpus": s.Namespace})
	s.Create(device, node)
	return serial
}

func (s deployingSite) waitPhase(serial, phase string) {
	s.T.Helper()
	s.Eventually(func() error {
		if dpu := dpfControllers.Objects(serial).DPU; dpu == nil || standin.Text(dpu, "status", "phase") != phase {
			return fmt.Errorf("the DPU is not in phase %s: %v", phase, dpu)
		}
		return nil
	})
}

func TestADPUOfAUsersDeploymentBootsAndJoins(t *testing.T) {
	s := newDeployingSite(t)
	flavor := s.own["DPUFlavor"]
	flavor.SetAnnotations(nil)
	s.serve(ignition.Behavior{IgnoreOverride: true})
	s.Apply().WaitFalse(published, v1alpha1.ReasonDPUDeploymentNotFound, lab.DPFNamespace+"/"+s.Namespace)
	s.WaitCondition(v1alpha1.ConditionCSRApprovalActive, metav1.ConditionTrue, "")
	s.Plugin(1, "status", "dpus").Says("Boot template", v1alpha1.ReasonDPUDeploymentNotFound)

	serial := s.deploy().addCard(provisioner.Behavior{StopAt: provisioner.ConfigFirmware})
	s.WaitFalse(published, v1alpha1.ReasonBootTemplateTooLarge, flavor.GetName(), bfcfg.SkipSizeCheck)
	s.Patch(flavor, fmt.Sprintf(`{"metadata":{"annotations":{%q:""}}}`, bfcfg.SkipSizeCheck))
	s.WaitReady()
	s.waitPhase(serial, provisioner.ConfigFirmware)

	// The DPU keeps the flavor that it was made with, and has yet to ask for its template.
	next := dpf.Object("DPUFlavor", lab.DPFNamespace, s.Namespace+"-next")
	next.SetAnnotations(flavor.GetAnnotations())
	next.Object["spec"] = flavor.Object["spec"]
	s.Patch(s.own["DPUDeployment"], fmt.Sprintf(`{"spec":{"dpus":{"flavor":%q}}}`, next.GetName()))
	s.WaitFalse(published, v1alpha1.ReasonDPUFlavorNotFound, next.GetName())
	s.Create(next)
	s.WaitCondition(published, metav1.ConditionTrue, "", flavor.GetName(), next.GetName())

	dpfControllers.Set(serial, func(b *provisioner.Behavior) { b.StopAt = "" })
	s.waitPhase(serial, provisioner.Ready)
	flash := dpfControllers.Flashes(serial)[0]
	assert.Equal(t, []string{flavor.GetName(), s.Endpoint(), lab.BlueFieldImage(lab.Version)}, []string{flash.Flavor, flash.Ignition.Endpoint, flash.Ignition.OSImage})
	assert.Empty(t, dpfControllers.TakeViolations(serial))
	s.waitTemplate("the next flavor", func(now corev1.ConfigMap, _ ignition.Contents) bool {
		return now.Annotations[provisioner.TemplateLabel+"-dpuflavor-name"] == next.GetName()
	})
	assert.NotContains(t, fmt.Sprint(s.Get(), s.Events(), s.History(s.WorkflowID()), product.Log()), ignition.Credential)
}

func TestTheBootTemplateFollowsItsInputsAndGoesWithTheField(t *testing.T) {
	s := newDeployingSite(t).deploy()
	ref := s.Bridge.Spec.DPUDeploymentRef
	s.Bridge.Spec.DPUDeploymentRef = nil
	assert.NotContains(t, fmt.Sprint(s.Up().Get().Status.Conditions), published)

	manifest := lab.NewBridge(s.Namespace, s.Bridge.Name, "")
	manifest.APIVersion, manifest.Kind, manifest.Spec = v1alpha1.GroupVersion.String(), "DPFHCPBridge", s.Get().Spec
	manifest.Spec.DPUDeploymentRef = ref
	text, err := yaml.Marshal(manifest)
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "bridge.yaml")
	require.NoError(t, os.WriteFile(file, text, 0o600))
	s.Plugin(0, "plan", "-f", file).Says("ConfigMap "+lab.DPFNamespace+"/dpus-bfcfg-", "DPUFlavor "+s.Namespace+"-flavor")

	s.change(func(b *v1alpha1.DPFHCPBridge) { b.Spec.DPUDeploymentRef = ref })
	template := s.waitRewritten(corev1.ConfigMap{})
	s.Plugin(0, "status", "dpus").Says("Boot template", template.Name)

	s.change(toRelease("4.19.1"))
	template = s.waitTemplate("the new release", func(_ corev1.ConfigMap, c ignition.Contents) bool {
		return c.Release == lab.ReleaseImage("4.19.1") && c.OSImage == lab.BlueFieldImage("4.19.1")
	})

	// The token keeps the first pull-spec of a version, also when it is renewed.
	mirrored := strings.Replace(lab.ReleaseImage("4.19.1"), "registry.", "mirror.", 1) + "@sha256:" + strings.Repeat("a", 64)
	s.change(toImage(mirrored))
	s.WaitReady()
	require.Equal(t, mirrored, s.NodePool().Spec.Release.Image)
	require.Equal(t, template.ResourceVersion, s.templates()[0].ResourceVersion)
	ignitionServer.Rotate(s.ClusterKey())
	template = s.waitRewritten(template)

	// The other tests' templates are rebuilt too, which they do not mind.
	s.Patch(dpf.NewOperatorConfig(lab.DPFNamespace, false), `{"spec":{"networking":{"highSpeedMTU":9000}}}`)
	s.waitRewritten(template)
	s.change(func(b *v1alpha1.DPFHCPBridge) {
		b.Spec.BootAdditions = &v1alpha1.BootAdditions{Files: []v1alpha1.BootFile{{Path: "/etc/motd", Contents: "{{ ours }}"}}}
	})
	template = s.waitTemplate("the MTU and the addition", func(now corev1.ConfigMap, _ ignition.Contents) bool {
		files := s.installedFiles(now)
		return files["/etc/motd"] == "{{ ours }}" && strings.Contains(fmt.Sprint(files), "mtu=9000")
	})

	s.Patch(&template, `{"data":{"BF_CFG_TEMPLATE":"edited"}}`)
	template = s.waitRewritten(template)
	s.WaitEvent(corev1.EventTypeWarning, "DriftRepaired", template.Name)
	s.Remove(&template)
	template = s.waitRewritten(template)

	rival := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: lab.DPFNamespace, Name: s.Namespace + "-rival", Annotations: template.Annotations}}
	rival.Labels = map[string]string{provisioner.TemplateLabel: "true"}
	s.Create(rival)
	s.WaitFalse(published, v1alpha1.ReasonBootTemplateConflict, rival.Name)

	halfway := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"dpuDeploymentRef":null}}`))
	require.ErrorContains(t, s.Lab.Client.Patch(s.Ctx, s.Get(), halfway), "bootAdditions is only used with dpuDeploymentRef")
	s.change(func(b *v1alpha1.DPFHCPBridge) { b.Spec.DPUDeploymentRef, b.Spec.BootAdditions = nil, nil })
	s.WaitDeleted(&template)
	assert.NotContains(t, fmt.Sprint(s.WaitReady().Status.Conditions), published)
	s.requireAlive(rival)
}

func TestASilentIgnitionServerHoldsUpNothingElse(t *testing.T) {
	s := newDeployingSite(t).deploy()
	s.serve(ignition.Behavior{Silent: true})
	s.Apply().Eventually(func() error {
		if ignitionServer.Unanswered(s.ClusterKey()) == 0 {
			return errors.New("the ignition server has not been asked")
		}
		return nil
	})
	s.change(toPolicy(v1alpha1.HighlyAvailable))
	s.WaitEvent(corev1.EventTypeNormal, "Updated")
	var outcomes []string
	for _, event := range s.History(s.WorkflowID()) {
		if result := event.GetActivityTaskCompletedEventAttributes().GetResult().GetPayloads(); len(result) > 0 {
			outcomes = append(outcomes, string(result[0].GetData()))
		}
	}
	assert.NotContains(t, fmt.Sprint(outcomes), "cannot be reached", "the update waited for the fetch to time out")
	s.JoinDPU()
	s.WaitFalse(published, "")

	// An edit ends the fetch that hangs.
	s.serve(ignition.Behavior{})
	s.change(toPolicy(v1alpha1.SingleReplica))
	s.WaitReady()
}

func TestAnOrphanedBootTemplateStaysAndIsAdoptedWithItsCluster(t *testing.T) {
	s := newDeployingSite(t).deploy()
	toOrphan(s.Bridge)
	s.Apply()
	template := s.waitRewritten(corev1.ConfigMap{})
	s.Delete()
	s.WaitGone()
	s.WaitNothingLeft()
	require.Len(t, s.templates(), 1)

	s.Bridge.Name, s.Bridge.Spec.DeletionPolicy = "renamed", v1alpha1.DeletionPolicyDelete
	s.reapply(toAdopt)
	s.waitTemplate("the adopter's labels", func(now corev1.ConfigMap, _ ignition.Contents) bool {
		return now.UID == template.UID && now.Labels[v1alpha1.LabelBridgeName] == "renamed"
	})
	s.Plugin(0, "plan", "--delete", "renamed").Says(template.Name)
	s.Delete()
	s.WaitDeleted(&template)
}
