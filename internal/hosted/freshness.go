package hosted

import (
	"cmp"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
)

// freshness is how new a list of one resource has to be.
//
// To prove a list current, an API server asks etcd, and does so only ten times a
// second. While a watch runs, that wait buys nothing: a list need only hold what
// the watch has reported and what we wrote, since anything later is reported next.
type freshness struct {
	mu      sync.Mutex
	watches int
	newest  string
}

// saw takes the version of an object. That of a list or a bookmark will not do,
// as another server's cache may never reach it.
func (f *freshness) saw(object metav1.Object) {
	f.mu.Lock()
	defer f.mu.Unlock()
	version := object.GetResourceVersion()
	if order, err := resourceversion.CompareResourceVersion(version, f.newest); err != nil || order > 0 {
		f.newest = version
	}
}

// watching counts a watch until done is called.
func (f *freshness) watching() (done func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.watches++
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.watches--
	}
}

// forget is for a new connection: a restored etcd counts from a lower version.
func (f *freshness) forget() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.newest = ""
}

func (f *freshness) listOptions() metav1.ListOptions {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.watches == 0 {
		return metav1.ListOptions{}
	}
	const first = "1"
	return metav1.ListOptions{ResourceVersion: cmp.Or(f.newest, first), ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan}
}
