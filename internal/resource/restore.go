package resource

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/api/v1alpha1"
)

// RestoreTime is how long a restore from backup gets to bring a resource's objects back. It would leave alone whatever we made first.
const RestoreTime = 10 * time.Minute

// Restored says that Velero has brought an object back. Its label stays for ever.
func Restored(object metav1.Object) bool {
	return object.GetLabels()["velero.io/restore-name"] != ""
}

// RestoreTimeLeft is how much longer a restored resource waits for its objects. A retry ends that.
func RestoreTimeLeft(resource v1alpha1.Resource, now time.Time) time.Duration {
	if ReadRequests(resource).RetriedUID == resource.GetUID() {
		return 0
	}
	return max(0, resource.GetCreationTimestamp().Add(RestoreTime).Sub(now))
}
