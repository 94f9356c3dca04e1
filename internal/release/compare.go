package release

import (
	"cmp"
	"slices"

	"github.com/blang/semver/v4"
)

// Compare orders two versions as cmp.Compare does. known is false if either is not a version.
func Compare(a, b string) (order int, known bool) {
	first, errFirst := semver.ParseTolerant(a)
	second, errSecond := semver.ParseTolerant(b)
	return first.Compare(second), errFirst == nil && errSecond == nil
}

// Sorted gives versions from the oldest to the newest, so that 4.9 comes before 4.10. What is no version comes first.
func Sorted(versions []string) []string {
	return slices.SortedFunc(slices.Values(versions), func(a, b string) int {
		order, _ := Compare(a, b)
		return cmp.Or(order, cmp.Compare(a, b))
	})
}
