package step

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/hosted"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/registry"
	"github.com/dpfhcpbridge/dpf-hcp-bridge/internal/resource"
)

// Env is what the process gives to the steps of a kind.
type Env struct {
	// Client is live.
	Client client.Client
	// Cache may be behind, and what it gives must not be changed. It reads live what it does not follow.
	// It is for lists that are too long to read live, and nothing is written on its word alone.
	Cache client.Reader
	// Leads says whether this replica's watcher sends the signals. Only then is Cache sure to hold what a signal was about.
	Leads func() bool

	Events         record.EventRecorder
	Log            logr.Logger
	Namespaces     resource.Namespaces
	RequestTimeout time.Duration
	Hosted         *hosted.Clients
	Registries     *registry.Client
	StrictTenancy  bool

	// Runs says whether one of our kinds is on. One that is off may not be watched.
	Runs func(v1alpha1.Resource) bool
	// Dependents lists the resources that must be gone before one of this kind is taken apart. It is nil if there can be none.
	Dependents func(context.Context, client.Reader, client.Object) ([]client.Object, error)
}

// Observation is what a resource's snapshot shows, and calls for.
type Observation[T v1alpha1.Resource] struct {
	Plan Plan
	// Report writes it into the status. It must set every condition that Ready needs.
	Report func(T)
	// Note tells of something that is held behind the running operation.
	Note string
}

// Func is a step. It must be safe to repeat, and must not wait. Its error may be a resource.Problem or ErrSuperseded.
type Func[T v1alpha1.Resource] func(context.Context, *Run[T]) (Result, error)

// Kind holds the activities of one kind.
type Kind[T v1alpha1.Resource] struct {
	Noun  resource.Noun
	Rules resource.Rules
	// Observe loads a snapshot through reader, which is Env's Client or Cache, and plans from it. It changes nothing.
	Observe func(ctx context.Context, env *Env, reader client.Reader, resource T) (Observation[T], error)
	// Steps are by activity type.
	Steps map[string]Func[T]

	// The rest may be nil.

	// Opening guesses the first plan of a resource that has never been worked on. Its first step must observe.
	Opening func(T) Plan
	// Child says whether the resource needs its child workflow.
	Child func(T) bool
	// ChildActivities are those of the child workflow, by activity type.
	ChildActivities func(*Runner[T]) map[string]any
	// OnRetry runs when a person asks for a retry, before the request counts as handled. It must be safe to repeat.
	OnRetry func(context.Context, *Run[T]) error
}
