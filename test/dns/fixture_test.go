package dns

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/clouddns"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/nameservers"
)

// domain is one ClusterDNS, in a namespace of its own. When the test ends it is deleted, and nothing may be left on any server.
type domain struct {
	*labtest.Fixture
	// object can be changed until it is applied. Its clusterName is part of no other test's names.
	object *v1alpha1.ClusterDNS
	secret *corev1.Secret
	// leaves says that the test expects records to stay.
	leaves bool
}

func newDomain(t *testing.T, parent string) *domain {
	d := &domain{Fixture: labtest.New(t, theLab)}
	settings, secret := servers.NewSettings(d.Namespace, parent)
	d.secret, d.object = secret, &v1alpha1.ClusterDNS{
		ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: "names"},
		Spec:       v1alpha1.ClusterDNSSpec{DNSSettings: settings, ClusterName: d.Namespace + "x", APIAddresses: []v1alpha1.IPAddress{"192.0.2.10"}},
	}
	d.Create(secret)
	t.Cleanup(func() {
		if d.Bridge.UID != "" {
			d.Delete()
		} else {
			d.Remove(d.object)
		}
		if !t.Failed() {
			d.WaitDeleted(d.object)
			if !d.leaves {
				d.waitPublished()
			}
		}
	})
	return d
}

// named gives the resource a domain of its author's choice.
func (d *domain) named(zone string) *domain {
	d.object.Spec.Domain = v1alpha1.DNSName(d.object.Spec.ClusterName + "." + zone)
	return d
}

func (d *domain) withPrivateZones() *domain {
	d.object.Spec.Provider.PowerDNS.PrivateURL = v1alpha1.APIURL(servers.Private.URL)
	return d
}

// inCloud puts the zones in a project that is named after the namespace, and trusts the hosted cluster.
func (d *domain) inCloud() *domain {
	project := google.Trust(d.Namespace, d.Hosted().APIServer, hostedAccount)
	d.object.Spec.Provider = v1alpha1.ClusterDNSProvider{CloudDNS: &v1alpha1.ClusterCloudDNS{CloudDNS: project, Networks: []string{"default"}}}
	return d
}

// ownParent is a DNSParent like "bind" that only this test uses.
func (d *domain) ownParent(change func(*v1alpha1.DNSParentSpec, *corev1.Secret)) (*v1alpha1.DNSParent, *corev1.Secret) {
	parent, secret := servers.NewBINDParent(d.Namespace)
	change(&parent.Spec, secret)
	d.Create(secret, parent)
	d.object.Spec.ParentRef.Name = parent.Name
	return parent, secret
}

func (d *domain) apply() *domain {
	d.T.Helper()
	d.Create(d.object.DeepCopy())
	return d
}

func (d *domain) up() *domain {
	d.T.Helper()
	d.apply().waitReady()
	return d
}

func (d *domain) get() *v1alpha1.ClusterDNS {
	d.T.Helper()
	return labtest.Read(d.Fixture, client.ObjectKeyFromObject(d.object), &v1alpha1.ClusterDNS{})
}

func (d *domain) name() string { return d.get().Status.Domain }

func (d *domain) edit(change func(*v1alpha1.ClusterDNSSpec)) {
	d.T.Helper()
	require.NoError(d.T, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		object := d.get()
		change(&object.Spec)
		return theLab.Client.Update(d.Ctx, object)
	}))
}

func (d *domain) retry() { d.SetAnnotation(d.get(), v1alpha1.AnnotationRetry, rand.Text()) }

// wait waits for a condition of the current generation, with a reason (any, if empty) and a message that has each fragment.
func (d *domain) wait(kind string, status metav1.ConditionStatus, reason string, fragments ...string) (object *v1alpha1.ClusterDNS) {
	d.T.Helper()
	d.Eventually(func() error {
		object = &v1alpha1.ClusterDNS{}
		if err := theLab.Client.Get(d.Ctx, client.ObjectKeyFromObject(d.object), object); err != nil {
			return err
		}
		require.NoError(d.T, labtest.CheckConventions(object.Generation, object.Status.Progress))
		c := meta.FindStatusCondition(object.Status.Conditions, kind)
		if c == nil || c.Status != status || c.ObservedGeneration != object.Generation || reason != "" && c.Reason != reason ||
			slices.ContainsFunc(fragments, func(fragment string) bool { return !strings.Contains(c.Message, fragment) }) {
			return fmt.Errorf("waiting for %s=%s %s %q in %+v, during %+v", kind, status, reason, fragments, object.Status.Conditions, object.Status.Operation)
		}
		return nil
	})
	return object
}

func (d *domain) waitReady() *v1alpha1.ClusterDNS {
	d.T.Helper()
	return d.wait(v1alpha1.ConditionReady, metav1.ConditionTrue, "")
}

func (d *domain) waitHeld(reason string, fragments ...string) *v1alpha1.ClusterDNS {
	d.T.Helper()
	object := d.wait(v1alpha1.ConditionReady, metav1.ConditionFalse, reason, fragments...)
	d.requireNoSecret()
	return object
}

// resolves asks the resolver, which starts from the root.
func (d *domain) resolves(name string, recordType uint16, want ...string) {
	d.T.Helper()
	d.Eventually(func() error {
		got, err := servers.Resolve(d.Ctx, name, recordType)
		if slices.Sort(got); err != nil || !slices.Equal(got, want) {
			return errors.Join(fmt.Errorf("%s resolves to %q, not %q", name, got, want), err)
		}
		return nil
	})
}

var markValue = regexp.MustCompile(`"dpfhcp-.*"`)

// published reads from the servers all that bears the cluster's name, but SOAs. D stands for the domain, and C for the name.
func (d *domain) published() (lines []string, _ error) {
	cluster := d.object.Spec.ClusterName
	whole := regexp.MustCompile(cluster + `(-\w{4})?\.\w+-\d\.example\.com\.`)
	add := func(server string, records []string) {
		for _, record := range records {
			if strings.Contains(strings.Fields(record)[0], cluster) && !strings.Contains(record, " SOA ") {
				record = whole.ReplaceAllString(markValue.ReplaceAllString(record, "MARK"), "D")
				lines = append(lines, server+": "+strings.ReplaceAll(record, cluster, "C"))
			}
		}
	}
	for _, zone := range []string{nameservers.BINDZone, nameservers.SecondBINDZone} {
		records, err := servers.Transfer(zone)
		if err != nil {
			return nil, err
		}
		for _, record := range records {
			head := record.Header()
			add("parent", []string{head.Name + " " + dns.TypeToString[head.Rrtype] + " " + strings.TrimPrefix(record.String(), head.String())})
		}
	}
	for name, server := range map[string]*nameservers.PowerDNS{"parent": servers.Parent, "public": servers.Public, "private": servers.Private} {
		zones, err := server.Zones(d.Ctx)
		for _, zone := range zones {
			if err == nil && (server == servers.Parent || strings.Contains(zone, cluster)) {
				var records []string
				records, err = server.Records(d.Ctx, strings.TrimSuffix(zone, "."))
				add(name, records)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	add("parent", slices.Concat(slices.Collect(maps.Values(google.Zones(clouddns.PlatformProject)))...))
	for id, records := range google.Zones(d.Namespace) {
		add(map[bool]string{true: "public", false: "private"}[strings.Contains(id, "public")], records)
	}
	slices.Sort(lines)
	return lines, nil
}

// waitPublished waits until the servers have just these records.
func (d *domain) waitPublished(want ...string) {
	d.T.Helper()
	want = slices.Sorted(slices.Values(want))
	d.Eventually(func() error {
		got, err := d.published()
		if err == nil && !slices.Equal(got, want) {
			err = fmt.Errorf("the servers have\n  %s\nand not\n  %s", strings.Join(got, "\n  "), strings.Join(want, "\n  "))
		}
		return err
	})
}

func (d *domain) requirePublished(want ...string) {
	d.T.Helper()
	got, err := d.published()
	require.NoError(d.T, err)
	require.ElementsMatch(d.T, want, got)
}

// usual is what a new domain has once it is ready.
var usual = []string{
	"parent: _dpfhcp.D TXT MARK", "parent: api.D A 192.0.2.10", "parent: in.D NS ns2.example.com.",
	"public: in.D NS ns2.example.com.", "public: *.apps.in.D A 203.0.113.80", "public: _acme-challenge.apps.in.D CNAME _acme-challenge.D",
}

// usualPrivate is what private zones add.
var usualPrivate = []string{
	"private: in.D NS ns2.example.com.", "private: *.apps.in.D A 203.0.113.80",
	"private: C.hypershift.local. NS ns2.example.com.", "private: api.C.hypershift.local. A 192.0.2.10",
	"private: *.apps.C.hypershift.local. CNAME api.C.hypershift.local.",
}

func replaced(lines []string, pairs ...string) []string {
	return strings.Split(strings.NewReplacer(pairs...).Replace(strings.Join(lines, "\n")), "\n")
}

const wrongKey = "YS13cm9uZy1rZXk="

// requireNoSecret looks for keys and tokens in all that a person can read of the resource.
func (d *domain) requireNoSecret() {
	d.T.Helper()
	object := d.get()
	var events corev1.EventList
	require.NoError(d.T, theLab.Client.List(d.Ctx, &events, client.InNamespace(d.Namespace)))
	history := d.History(fmt.Sprintf("dns/%s/%s/%s", object.Namespace, object.Name, object.UID))
	require.NotEmpty(d.T, history)
	for place, text := range map[string]string{
		"the resource": fmt.Sprint(d.Unstructured(object).Object), "an event": events.String(), "the history": fmt.Sprint(history), "the log": product.Log(),
	} {
		// The last begins every token of Kubernetes.
		for _, secret := range []string{nameservers.ClusterKey, nameservers.ParentKey, nameservers.TSIGSecret, wrongKey, clouddns.TokenPrefix, "eyJhbGci"} {
			assert.False(d.T, strings.Contains(text, secret), "%s has %s", place, secret)
		}
	}
}
