package release

import (
	"cmp"
	"strings"

	"github.com/distribution/reference"
)

// goNames maps the kernel's names of architectures, which tags mostly use, to Go's.
var goNames = map[string]string{"x86_64": "amd64", "aarch64": "arm64"}

// Architecture gives the architecture that ends a pull spec's tag: amd64, arm64, ppc64le,
// s390x or multi. It gives "" if the tag names none.
func Architecture(pullSpec string) string {
	ref, _ := parseImage(pullSpec)
	tagged, ok := ref.(reference.Tagged)
	if !ok {
		return ""
	}
	for _, suffix := range architectures {
		if strings.HasSuffix(tagged.Tag(), suffix) {
			name := strings.TrimPrefix(suffix, "-")
			return cmp.Or(goNames[name], name)
		}
	}
	return ""
}

// RunsOnDPUs reports whether Arm DPUs may run a release of this architecture, as given by
// Architecture or by a HostedCluster's status.payloadArch. An unknown one, "", passes.
func RunsOnDPUs(architecture string) bool {
	return architecture == "" || strings.EqualFold(architecture, "multi") || strings.EqualFold(architecture, "arm64")
}
