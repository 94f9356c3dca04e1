package provisioning

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

func TestAnotherPullSpecOfTheSameVersionOutdatesNobody(t *testing.T) {
	t.Parallel()
	s := ownSite(t)
	s.Apply()
	p := s.newProfile().up()
	before := p.get().Status.Published

	s.Edit(func(b *v1alpha1.DPFHCPBridge) { b.Spec.OCPReleaseImage += "@sha256:" + strings.Repeat("a", 64) })
	s.WaitReady()
	p.retry()
	assert.Equal(t, before, p.waitReady().Status.Published)
}
