package release

import "github.com/blang/semver/v4"

// Compare orders two versions as cmp.Compare does. known is false if either is not a version.
func Compare(a, b string) (order int, known bool) {
	first, errFirst := semver.ParseTolerant(a)
	second, errSecond := semver.ParseTolerant(b)
	return first.Compare(second), errFirst == nil && errSecond == nil
}
