package chart

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/labtest"
)

// pod does a kubelet's work for one replica of an installed Deployment: it runs the container's
// arguments and environment as a local process. Only what a container's namespaces would give is
// translated: ports move to free ones on loopback, and mount paths to temporary folders.
type pod struct {
	*lab.Process
	template  corev1.PodTemplateSpec
	container corev1.Container
	// ports and mounts map the container's to the host's.
	ports, mounts map[string]string
	root          string
}

// startTemporal runs the bundled Temporal.
func startTemporal(t *testing.T) *pod {
	binary, err := theLab.Tool("temporal")
	require.NoError(t, err)
	return startPod(t, release+"-temporal", program{command: []string{binary}}, nil, "TEMPORAL_VERSION_CHECK_DISABLED=true")
}

// program is what a container runs.
type program struct {
	command []string
	// root is the folder that it sees as /, if it is kept in one.
	root string
}

// startController runs a replica as its ServiceAccount. services maps cluster addresses to the host's.
func startController(t *testing.T, services map[string]string) *pod {
	binary, err := theLab.ProductBinary(t.Context())
	require.NoError(t, err)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, theLab.WriteProductKubeconfig(t.Context(), kubeconfig, ""))
	p := startPod(t, release, program{command: []string{binary}}, services, "KUBECONFIG="+kubeconfig)
	require.Equal(t, lab.ProductUser, "system:serviceaccount:"+lab.Namespace+":"+p.template.Spec.ServiceAccountName)
	return p
}

func startPod(t *testing.T, deployment string, runs program, services map[string]string, env ...string) *pod {
	template := read(t, deployment, &appsv1.Deployment{}).Spec.Template
	p := &pod{template: template, container: template.Spec.Containers[0], ports: map[string]string{}, mounts: map[string]string{}}
	require.Empty(t, p.container.Command, "the image's entry point is what runs")
	free, err := theLab.ReservePorts(len(p.container.Ports))
	require.NoError(t, err)
	for i, port := range p.container.Ports {
		p.ports[strconv.Itoa(int(port.ContainerPort))], p.ports[port.Name] = free[i], free[i]
	}
	for _, mount := range p.container.VolumeMounts {
		p.mounts[mount.MountPath] = filepath.Join(cmp.Or(runs.root, t.TempDir()), mount.MountPath)
		require.NoError(t, os.MkdirAll(p.mounts[mount.MountPath], 0o755))
	}
	p.refreshVolumes(t)
	if p.root = runs.root; p.root != "" {
		makeReadOnly(t, p.root)
	}

	args := slices.Clone(runs.command[1:])
	for _, arg := range p.container.Args {
		if flag, value, found := strings.Cut(arg, "="); found {
			arg = flag + "=" + p.onHost(value)
		}
		args = append(args, arg)
	}
	for _, variable := range p.container.Env {
		value := p.onHost(variable.Value)
		if variable.ValueFrom != nil {
			require.Equal(t, "metadata.namespace", variable.ValueFrom.FieldRef.FieldPath)
			value = lab.Namespace
		} else if strings.Contains(value, ".svc:") {
			require.Contains(t, services, value)
			value = services[value]
		}
		env = append(env, variable.Name+"="+value)
	}

	p.Process = theLab.NewProcess(deployment+"-"+free[0], runs.command[0], args, env)
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("%s logged:\n%s", deployment, p.LogTail(30))
		}
	})
	p.start(t)
	return p
}

// start runs the container, on whatever its volumes hold, until its probes pass.
func (p *pod) start(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), labtest.Timeout)
	defer cancel()
	require.NoError(t, p.Launch())
	for _, probe := range []*corev1.Probe{p.container.LivenessProbe, p.container.ReadinessProbe} {
		require.NoError(t, p.Await(ctx, func(ctx context.Context) error { return p.probe(ctx, probe) }))
	}
}

func (p *pod) stop(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Duration(*p.template.Spec.TerminationGracePeriodSeconds)*time.Second)
	defer cancel()
	assert.NoError(t, p.Terminate(ctx))
}

func (p *pod) onHost(value string) string {
	for path, dir := range p.mounts {
		if rest, found := strings.CutPrefix(value, path); found {
			return strings.TrimPrefix(dir, p.root) + rest
		}
	}
	switch port := p.ports[strings.TrimPrefix(value, ":")]; {
	case value == "0.0.0.0":
		return "127.0.0.1"
	case port != "" && value[0] == ':':
		return "127.0.0.1:" + port
	case port != "":
		return port
	}
	return value
}

func (p *pod) address(port intstr.IntOrString) string { return "127.0.0.1:" + p.ports[port.String()] }

// behind maps the addresses of a Service that selects the pod to the host's.
func (p *pod) behind(t *testing.T, name string) map[string]string {
	service := read(t, name, &corev1.Service{})
	require.True(t, labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(p.template.Labels)))
	addresses := map[string]string{}
	for _, port := range service.Spec.Ports {
		addresses[fmt.Sprintf("%s.%s.svc:%d", name, lab.Namespace, port.Port)] = p.address(port.TargetPort)
	}
	return addresses
}

// refreshVolumes writes the current content of the ConfigMaps and the projected Secrets.
func (p *pod) refreshVolumes(t *testing.T) {
	for _, mount := range p.container.VolumeMounts {
		require.Empty(t, mount.SubPath, "a kubelet never refreshes a subPath")
		for _, volume := range p.template.Spec.Volumes {
			if volume.Name == mount.Name && volume.ConfigMap != nil {
				for _, item := range volume.ConfigMap.Items {
					content := read(t, volume.ConfigMap.Name, &corev1.ConfigMap{}).Data[item.Key]
					require.NoError(t, os.WriteFile(filepath.Join(p.mounts[mount.MountPath], item.Path), []byte(content), 0o600))
				}
			}
			if volume.Name != mount.Name || volume.Projected == nil {
				continue
			}
			for _, source := range volume.Projected.Sources {
				secret := read(t, source.Secret.Name, &corev1.Secret{})
				for _, item := range source.Secret.Items {
					path := filepath.Join(p.mounts[mount.MountPath], item.Path)
					require.NoError(t, os.WriteFile(path+".new", secret.Data[item.Key], 0o600))
					require.NoError(t, os.Rename(path+".new", path))
				}
			}
		}
	}
}

func (p *pod) probe(ctx context.Context, probe *corev1.Probe) error {
	switch {
	case probe.HTTPGet != nil:
		_, err := get(ctx, p.address(probe.HTTPGet.Port)+probe.HTTPGet.Path)
		return err
	case probe.GRPC != nil:
		conn, err := grpc.NewClient(p.address(intstr.FromInt32(probe.GRPC.Port)), grpc.WithTransportCredentials(insecure.NewCredentials()))
		if err != nil {
			return err
		}
		defer conn.Close()
		health, err := healthv1.NewHealthClient(conn).Check(ctx, &healthv1.HealthCheckRequest{Service: *probe.GRPC.Service})
		if err == nil && health.GetStatus() != healthv1.HealthCheckResponse_SERVING {
			err = fmt.Errorf("the gRPC probe says %s", health.GetStatus())
		}
		return err
	default:
		conn, err := net.Dial("tcp", p.address(probe.TCPSocket.Port))
		if err != nil {
			return err
		}
		return conn.Close()
	}
}

func get(ctx context.Context, addressAndPath string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+addressAndPath, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answered %s: %s", addressAndPath, response.Status, body)
	}
	return string(body), err
}
