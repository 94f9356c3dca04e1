package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/dpf"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

// planOf runs plan through a proxy that fails the test on any request but a read or a dry run.
func planOf(f *labtest.Fixture, exitCode int, stdin string, args ...string) labtest.Output {
	f.T.Helper()
	target, err := url.Parse(theLab.Management.Config.Host)
	require.NoError(f.T, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(theLab.Management.Config)
	require.NoError(f.T, err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.True(f.T, r.Method == http.MethodGet || r.URL.Query().Get("dryRun") == metav1.DryRunAll, "plan sent %s %s", r.Method, r.URL)
		proxy.ServeHTTP(w, r)
	}))
	defer server.Close()
	if len(args) == 0 {
		args = []string{"-f", "-"}
	}
	command := f.PluginCommand(append([]string{"plan", "--server", server.URL}, args...)...)
	command.Env, command.Stdin = append(command.Env, "KUBECONFIG="), strings.NewReader(stdin)
	return f.Run(exitCode, command)
}

func manifestOf(f *labtest.Fixture, objects ...client.Object) string {
	f.T.Helper()
	var documents []string
	for _, object := range objects {
		object = object.DeepCopyObject().(client.Object)
		kind, err := theLab.Client.GroupVersionKindFor(object)
		require.NoError(f.T, err)
		object.GetObjectKind().SetGroupVersionKind(kind)
		object.SetResourceVersion("")
		document, err := yaml.Marshal(object)
		require.NoError(f.T, err)
		documents = append(documents, string(document))
	}
	return strings.Join(documents, "---\n")
}

type planLine struct {
	State, Subject, Message string
	Items                   []planLine
}

// planned names the objects that a plan in JSON has in a state, below its top level.
func planned(f *labtest.Fixture, output labtest.Output, state string) (names []string) {
	var report planLine
	require.NoError(f.T, json.Unmarshal([]byte(output.Stdout), &report))
	var walk func([]planLine)
	walk = func(lines []planLine) {
		for _, line := range lines {
			if key, _, _ := strings.Cut(line.Message, ","); line.State == state && strings.Contains(key, "/") {
				names = append(names, line.Subject+" "+key)
			}
			walk(line.Items)
		}
	}
	walk(report.Items)
	return names
}

func TestPluginPlanForeseesWhatIsMadeChangedAndRemoved(t *testing.T) {
	f := newFixture(t)
	fresh := func(change func(*v1alpha1.DPFHCPBridge)) *v1alpha1.DPFHCPBridge {
		bridge := lab.NewBridge(f.Namespace, f.Bridge.Name, f.Bridge.Spec.MetalLBVirtualIP)
		change(bridge)
		return bridge
	}
	file := manifestOf(f, f.Bridge, f.PullSecret, f.SSHKey, f.DPUCluster)
	foreseen := planned(f, planOf(f, 0, file, "-f", "-", "-o", "json"), "Create")
	f.Up()

	cluster, local := f.HostedCluster(), " "+f.Namespace+"/"
	made := []string{
		"HostedCluster" + local + cluster.Name, "NodePool" + local + f.NodePool().Name, "ConfigMap" + local + f.Override().Name,
		"IPAddressPool " + lab.MetalLBNamespace + "/" + f.Pool().Name, "L2Advertisement " + lab.MetalLBNamespace + "/" + f.Advertisement().Name,
		"Secret" + local + cluster.Spec.PullSecret.Name, "Secret" + local + cluster.Spec.SSHKey.Name,
		"Secret" + local + cluster.Spec.SecretEncryption.AESCBC.ActiveKey.Name, "Secret" + local + f.KubeconfigName(),
	}
	assert.ElementsMatch(t, made, foreseen)
	assert.ElementsMatch(t, made, planned(f, planOf(f, 0, "", "--delete", f.Bridge.Name, "-o", "json"), "Delete"))
	planOf(f, 0, file).Says("= DPFHCPBridge").Omits("~", "+", "●")

	planOf(f, 0, manifestOf(f, fresh(func(b *v1alpha1.DPFHCPBridge) { b.Spec.OCPReleaseImage = lab.ReleaseImage("4.20.0") }))).
		Says("● Upgrade Change the release from 4.19.0 to 4.20.0", "~ HostedCluster "+f.ClusterKey().String()+": spec.release.image", "~ NodePool", "- ConfigMap"+local+f.Override().Name)
	planOf(f, 1, manifestOf(f, fresh(func(b *v1alpha1.DPFHCPBridge) { b.Spec.OCPReleaseImage = lab.ReleaseImage("4.21.0") }))).Says("MinorSkipped").Omits("~ HostedCluster")
	planOf(f, 1, manifestOf(f, fresh(func(b *v1alpha1.DPFHCPBridge) { b.Spec.BaseDomain = "other.example.com" }))).Says("baseDomain is immutable")
	planOf(f, 0, manifestOf(f, lab.NewPullSecret(f.Namespace, "marker-password"))).
		Says("Edit data[.dockerconfigjson]", "not in the file, but reads Secret", "● Update Rotate to the new content", "- Secret"+local+cluster.Spec.PullSecret.Name).Omits("eyJhdXRo")

	_, node := f.JoinDPU()
	planOf(f, 0, manifestOf(f, fresh(func(b *v1alpha1.DPFHCPBridge) { b.Spec.MetalLBVirtualIP = labtest.NewVIP() }))).Says("! Held VIPMoveUnconfirmed").Omits("~ IPAddressPool")
	planOf(f, 0, "", "--delete", f.Bridge.Name).Says("1 DPU would lose the control plane", node.Name, "stays, without spec.kubeconfig")
	f.Edit(func(b *v1alpha1.DPFHCPBridge) { b.Spec.DeletionPolicy = v1alpha1.DeletionPolicyOrphan })
	assert.Empty(t, planned(f, planOf(f, 0, "", "--delete", f.Bridge.Name, "-o", "json").Says("stays, without the dpfhcp.io labels"), "Delete"))
	f.Edit(func(b *v1alpha1.DPFHCPBridge) { b.Spec.DeletionPolicy = v1alpha1.DeletionPolicyDelete })
}

func TestPluginPlanTellsEveryProblemAtOnce(t *testing.T) {
	f := newFixture(t)
	inputs := manifestOf(f, f.PullSecret, f.SSHKey, f.DPUCluster) + "---\n"

	broken := f.Bridge.DeepCopy()
	broken.Spec.EtcdStorageClass, broken.Spec.OCPReleaseImage, broken.Spec.MetalLBVirtualIP = "absent", lab.ReleaseImage("4.77.0"), ""
	planOf(f, 1, strings.Replace(manifestOf(f, broken), "spec:\n", "spec:\n  deletionPolcy: Orphan\n", 1)).
		Says(`unknown field "spec.deletionPolcy"`, "metalLBVirtualIP", "DPUClusterNotFound", "pull-secret does not exist", "ssh-key does not exist", "ReleaseUnknown", "StorageClassNotFound", "7 problems found")

	twin := lab.NewBridge(f.Namespace, "twin", f.Bridge.Spec.MetalLBVirtualIP)
	planOf(f, 1, inputs+manifestOf(f, f.Bridge, dpf.NewCluster(f.Namespace, "twin"), twin)).Says("VIPConflict", "1 problem found")

	bridge := manifestOf(f, f.Bridge)
	thrice := planOf(f, 0, inputs+bridge+"---\n"+bridge+"---\n"+bridge).Stdout
	assert.Equal(t, 2, strings.Count(thrice, "the later one counts"), thrice)
	for says, file := range map[string]string{
		"Write apiVersion: dpfhcp.io/v1alpha1 and kind: DPFHCPBridge": strings.Replace(bridge, "v1alpha1", "v1", 1),
		"has the kinds DPFHCPBridge, DPUProfile, DPUHost,":            strings.Replace(bridge, "DPFHCPBridge", "DPFBridge", 1),
		"spec.exposeThroughLoadBalancer":                              strings.Replace(bridge, "Balancer: true", `Balancer: "true"`, 1),
		"metadata.name is missing":                                    "{apiVersion: v1, kind: Secret, stringData: {password: marker}}",
		"illegal base64":                                              "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\ndata: {password: marker-}",
	} {
		planOf(f, 1, "# A comment.\n"+file).Says(says).Omits("marker")
	}
	for says, file := range map[string]string{
		"holds no Kubernetes object": "# Nothing.\n---\n",
		"'Kind' is missing":          "apiVersion: v1\nstringData: {password: marker}\n",
		"line 2":                     "kind: Secret\n\tmarker: tab\n",
		"is for namespace other":     "apiVersion: v1\nkind: Secret\nmetadata: {name: s, namespace: other}\n",
	} {
		planOf(f, 2, file).Says(says).Omits("marker")
	}
}

func TestPluginPlanReadsFilesAsPeopleSaveThem(t *testing.T) {
	f := newFixture(t)
	f.Namespace += "-to-come"
	objects := []client.Object{lab.NewBridge("", "dpus", ""), lab.NewPullSecret("", "password"), lab.NewSSHKey(""), dpf.NewCluster("", "dpus")}
	spec := &objects[0].(*v1alpha1.DPFHCPBridge).Spec
	// A name of its own keeps other tests' clusters out of the warnings.
	spec.DPUClusterRef.Namespace, spec.ClusterName = f.Namespace, "as-saved"
	planOf(f, 1, manifestOf(f, objects...)).Says("Namespace " + f.Namespace + " does not exist")

	file := manifestOf(f, append(objects, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.Namespace}})...)
	want := planOf(f, 0, file).Says("+ HostedCluster " + f.Namespace + "/as-saved").Stdout
	utf16 := "\xff\xfe"
	for _, b := range []byte(file) {
		utf16 += string([]byte{b, 0})
	}
	for form, saved := range map[string]string{
		"Windows":        "\ufeff" + strings.ReplaceAll(file, "\n", "\r\n"),
		"PowerShell":     utf16,
		"helm template":  "---\n# Source: a.yaml\n---\n" + strings.ReplaceAll(file, "---\n", "\n--- # next\n---\n") + "---\n",
		"kubectl get -o": "apiVersion: v1\nkind: List\nitems:\n- " + strings.ReplaceAll(strings.ReplaceAll(file, "\n", "\n  "), "  ---\n  ", "- "),
	} {
		assert.Equal(t, want, planOf(f, 0, saved).Stdout, form)
	}
}

func TestPluginPlanTellsOfARefusalByAdmission(t *testing.T) {
	f := newFixture(t)
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: "no-secrets"}}
	quota.Spec.Hard = corev1.ResourceList{corev1.ResourceSecrets: resource.MustParse("0")}
	f.Create(quota)
	// Admission reads the status, and the lab runs no controller that would write it.
	quota.Status = corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: quota.Spec.Hard}
	require.NoError(t, theLab.Client.Status().Update(f.Ctx, quota))
	f.Eventually(func() error {
		if err := theLab.Client.Create(f.Ctx, f.SSHKey.DeepCopy(), client.DryRunAll); !apierrors.IsForbidden(err) {
			return fmt.Errorf("the quota is not in force yet: %v", err)
		}
		return nil
	})
	planOf(f, 1, manifestOf(f, f.SSHKey)).Says("would refuse it", "no-secrets")
}

func TestPluginPlanIgnoresTheStateInAnExportedManifest(t *testing.T) {
	s := runningSite(t)
	exported := s.Get()
	s.change(toRelease("4.19.1"))
	s.waitSettled()
	require.NotEqual(t, exported.Annotations[v1alpha1.AnnotationApplied], s.Get().Annotations[v1alpha1.AnnotationApplied])
	exported.Spec = s.Get().Spec
	planOf(s.Fixture, 0, manifestOf(s.Fixture, exported)).Says("= DPFHCPBridge").Omits("~", "+", "●", v1alpha1.AnnotationApplied)
}

func TestPluginPlanDeleteLeavesOutAPersonsCopies(t *testing.T) {
	s := runningSite(t)
	deleted := func() []string {
		return planned(s.Fixture, planOf(s.Fixture, 0, "", "--delete", s.Bridge.Name, "-o", "json"), "Delete")
	}
	ours := deleted()
	require.NotEmpty(t, ours)
	s.Keep(s.labelledCopies()...)
	assert.Equal(t, ours, deleted())
}

func TestPluginShowsWarnings(t *testing.T) {
	const warning = "! Warning " + v1alpha1.ReasonNodeCIDRsNotAllocated + ": HostedCluster"
	f := newFixture(t)
	planOf(f, 0, manifestOf(f, f.Bridge, f.PullSecret, f.SSHKey, f.DPUCluster)).Says(warning, "No problem found.")
	f.Up()
	f.Plugin(0, "status", f.Bridge.Name).Says(warning)
}

func TestPluginPlanBlamesAFileForNoStandingWarning(t *testing.T) {
	sites := []site{newSite(t), {labtest.New(t, theLab)}, {labtest.New(t, theLab)}}
	slices.SortFunc(sites, func(a, b site) int { return strings.Compare(a.Namespace, b.Namespace) })
	for _, s := range sites {
		s.Bridge.Spec.ClusterName = "cluster-of-" + sites[0].Namespace
	}
	// Until its next pass, status names the namesake that it met, while a new plan names the first in order.
	late, early, s := sites[0], sites[1], sites[2]
	early.Up()
	s.Up()
	s.readyWithWarning(v1alpha1.ReasonClusterNameShared, early.ClusterKey().String())
	late.Up()

	// The bridge reads this Secret, and the edit changes nothing for it.
	labelled := s.SSHKey.DeepCopy()
	labelled.Labels = map[string]string{"team": "dpu"}
	planOf(s.Fixture, 0, manifestOf(s.Fixture, labelled)).Says("~ Secret").Omits("DPFHCPBridge")
}
