package plugin

import (
	"context"
	"fmt"
	"strings"
)

// Kubeconfig gives the admin kubeconfig of a bridge's hosted cluster. The operator's checks apply:
// one that would run a program or read a file on this machine is refused.
func (s *Session) Kubeconfig(ctx context.Context, target Target) ([]byte, error) {
	r, err := s.get(ctx, target)
	if err != nil {
		return nil, err
	}
	if r.bridge.Status.HostedClusterRef == nil {
		return nil, fmt.Errorf("%s has no hosted cluster; this says why: %s", r, s.kubectl(r.Key.Namespace, "dpfhcp", "status", r.word()))
	}
	connection, problem, err := s.surveyor(ctx, s.client).Connect(ctx, r.bridge)
	if problem != nil {
		return nil, fmt.Errorf("%s has no kubeconfig to give: %s", r, strings.TrimSuffix(problem.Message, "."))
	}
	return connection.Admin.Content, err
}
