package csr

import (
	"encoding/pem"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/dpf"
)

func TestOthersCSRsAreNeitherApprovedNorReported(t *testing.T) {
	renewal, otherSigner, s := newScene(Bootstrap, "dpu"), newScene(Bootstrap, "dpu"), newScene(Bootstrap, "dpu")
	renewal.csr.Spec.Username = "system:node:dpu"
	otherSigner.csr.Spec.SignerName = "kubernetes.io/kube-apiserver-client"
	s.CSRs = append(s.CSRs, renewal.signed(), otherSigner.signed(), s.marked("Approved"), s.marked("Denied"), s.marked("Failed"))
	assert.Zero(t, must(Judge(s.Facts, 10)))
}

func TestASilentNodeComesWithTheCommand(t *testing.T) {
	verdictFor := func(name string) Verdict {
		s := newScene(Bootstrap, "dpu").named(name)
		s.DPUs[0].Phase = dpf.PhaseReady
		return s.verdict(t)
	}
	assert.Regexp(t, `oc adm certificate approve csr-x7k2p$`, verdictFor("csr-x7k2p").Message)
	for _, name := range []string{"a;reboot", "$(id)", "--all", "a b", "a\x1b[2J", strings.Repeat("a", 5000)} {
		assert.NotContains(t, verdictFor(name).Message, "oc adm")
		assert.Regexp(t, `^"[ -~]{1,90}"$`, Printable(name))
	}
}

func TestTheSecondKeyWarnsEvenAfterTheFirstHasJoined(t *testing.T) {
	s := newScene(Bootstrap, "dpu")
	s.CSRs = append(s.CSRs, earlier().approvedFor(s.DPUs[0]))
	s.Nodes = append(s.Nodes, newNode("dpu", corev1.ConditionTrue, time.Minute))
	verdict := s.verdict(t)
	assert.Equal(t, "NodeExists", verdict.Reason)
	assert.Contains(t, verdict.Warning, "CSR csr-dpu asks to join as DPU dpf/dpu with a second key, after CSR earlier")
}

func TestOfSeveralPendingKeysTheNewestIsApproved(t *testing.T) {
	type ask struct {
		name  string
		after time.Duration
		spoil func(*scene)
	}
	key := newKey()
	sameKey := func(s *scene) { s.key = key }
	version := func(v string) func(*scene) { return func(s *scene) { s.csr.ResourceVersion = v } }
	old := ask{"old", 0, nil}
	for _, c := range []struct {
		name     string
		asks     []ask
		approved []string
		held     map[string]string
		warns    bool
	}{
		{"one restart", []ask{old, {"new", 10 * time.Second, nil}}, []string{"new"}, map[string]string{"old": "Superseded"}, true},
		{"two restarts", []ask{{"new", 2 * time.Minute, nil}, old, {"between", time.Minute, nil}}, []string{"new"}, map[string]string{"old": "Superseded", "between": "Superseded"}, true},
		{"within a second", []ask{{"a", 0, version("100")}, {"z", 0, version("99")}}, []string{"a"}, map[string]string{"z": "SecondKey"}, true},
		{"a kubelet that gave up", []ask{old, {"new", 15 * time.Minute, nil}}, []string{"new"}, map[string]string{"old": "Superseded"}, false},
		{"one key twice", []ask{{"old", 0, sameKey}, {"new", time.Minute, sameKey}}, []string{"new", "old"}, map[string]string{}, false},
		{"a newer one from another user", []ask{old, {"new", time.Minute, func(s *scene) { s.csr.Spec.Username = "mallory" }}}, []string{"old"}, map[string]string{"new": "WrongRequester"}, false},
		{"a newer one of the wrong shape", []ask{old, {"new", time.Minute, func(s *scene) { s.template.DNSNames = []string{"dpu"} }}}, []string{"old"}, map[string]string{"new": "UnexpectedSAN"}, true},
		{"a newer one that is not signed", []ask{old, {"new", time.Minute, func(s *scene) { s.tamper = func(der []byte) { der[len(der)-1]++ } }}}, []string{"old"}, map[string]string{"new": "BadSignature"}, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			facts := newScene(Bootstrap, "dpu").Facts
			for _, ask := range c.asks {
				s := newScene(Bootstrap, "dpu").named(ask.name).at(time.Hour + ask.after)
				if ask.spoil != nil {
					ask.spoil(s)
				}
				facts.CSRs = append(facts.CSRs, s.signed())
			}
			judgement := must(Judge(facts, len(c.approved)))
			require.Equal(t, c.approved, names(judgement.Approve))
			assert.Equal(t, c.warns, judgement.Approve[0].Warning != "")
			assert.False(t, judgement.More)
			held := map[string]string{}
			for _, verdict := range judgement.Held {
				held[verdict.CSR.Name] = verdict.Reason
				assert.Equal(t, c.warns, verdict.Warning != "", verdict.Warning)
			}
			assert.Equal(t, c.held, held)
		})
	}
}

func TestAnAbandonedKeyKeepsItsVerdictWhileTheDPUJoins(t *testing.T) {
	s := newScene(Bootstrap, "dpu")
	s.CSRs = append(s.CSRs, earlier().signed(), s.signed())
	first := must(Judge(s.Facts, 10))
	require.Equal(t, []string{"earlier"}, names(first.Held))
	assert.Contains(t, first.Held[0].Warning, "CSR csr-dpu asks to join as DPU dpf/dpu with a second key, and goes before the older CSR earlier")
	assert.NotContains(t, first.Held[0].Message, "oc adm")

	s.CSRs[1] = *first.Approve[0].Approved()
	assert.Equal(t, Judgement{Held: first.Held}, must(Judge(s.Facts, 10)))
	s.Nodes, s.DPUs[0].Phase = append(s.Nodes, newNode("dpu", corev1.ConditionTrue, time.Hour)), dpf.PhaseReady
	assert.Equal(t, Judgement{Held: first.Held}, must(Judge(s.Facts, 10)))
}

func TestAFloodDelaysNoDPU(t *testing.T) {
	noisy, quiet := newScene(Serving, "noisy"), newScene(Bootstrap, "quiet").at(61*time.Minute)
	impostor := newScene(Bootstrap, "quiet").named("impostor")
	impostor.template.DNSNames = []string{"example.com"}
	facts := noisy.Facts
	facts.DPUs = append(facts.DPUs, quiet.DPUs...)
	facts.CSRs = append(slices.Concat(noisy.copies(1000), impostor.copies(1000), newScene(Bootstrap, "stranger").copies(1000)), quiet.signed())

	judgement := must(Judge(facts, 3))
	assert.Equal(t, []string{"csr-noisy-00000", "csr-quiet", "csr-noisy-00001"}, names(judgement.Approve))
	assert.Len(t, judgement.Held, 2000)
	assert.True(t, judgement.More)
}

func TestABrokenNetworkListAllowsNothing(t *testing.T) {
	_, err := Judge(Facts{AllowedNetworks: []string{"192.0.2.0/33"}}, 1)
	assert.ErrorContains(t, err, "spec.csrApproval.allowedNetworks")
}

func TestNoOrderOfPassesAdmitsTwoKeysForOneDPU(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 50 {
		facts := Facts{DPUCluster: ourCluster, DPUs: []dpf.DPUView{newDPU("dpu-0"), newDPU("dpu-1"), newDPU("dpu-2")}}
		asked, admitted := map[string]int{}, map[string]int{}
		pass := func(limit int) {
			random.Shuffle(len(facts.CSRs), func(i, j int) { facts.CSRs[i], facts.CSRs[j] = facts.CSRs[j], facts.CSRs[i] })
			for _, verdict := range must(Judge(facts, limit)).Approve {
				if limit == math.MaxInt || random.IntN(2) == 0 {
					*verdict.CSR = *verdict.Approved()
					admitted[verdict.Node]++
				}
			}
		}
		for i := range 10 {
			name := fmt.Sprintf("dpu-%d", random.IntN(4))
			facts.CSRs = append(facts.CSRs, newScene(Bootstrap, name).named(fmt.Sprint(i)).at(time.Duration(i*random.IntN(5))*time.Minute).signed())
			asked[name] = 1
			pass(random.IntN(3))
		}
		pass(math.MaxInt)
		delete(asked, "dpu-3")
		require.Equal(t, asked, admitted)
	}
}

func FuzzJudge(f *testing.F) {
	scenes := map[bool]*scene{false: newScene(Bootstrap, "dpu"), true: newScene(Serving, "dpu")}
	for serving, s := range scenes {
		block, _ := pem.Decode(s.signed().Spec.Request)
		f.Add(serving, "csr-1", block.Bytes)
	}
	f.Fuzz(func(t *testing.T, serving bool, name string, der []byte) {
		s := *scenes[serving]
		s.csr.Spec.Request = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})
		verdict := s.named(name).verdict(t)
		require.Regexp(t, `^[ -~]{0,1000}$`, verdict.Message+Printable(name))
		if verdict.Reason == "" {
			request := parse(s.csr.Spec.Request)
			require.NoError(t, request.CheckSignature())
			require.Equal(t, "system:node:dpu", request.Subject.CommonName)
		}
	})
}

func BenchmarkJudgeOneAmong10000Junk(b *testing.B) {
	s := newScene(Bootstrap, "dpu")
	s.CSRs = append(newScene(Bootstrap, "stranger").copies(10000), s.signed())
	for b.Loop() {
		require.Len(b, must(Judge(s.Facts, 250)).Approve, 1)
	}
}
