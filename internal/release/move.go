package release

import (
	"cmp"
	"fmt"

	"github.com/blang/semver/v4"
)

// OpenShift 5.0 is the same generation as 4.23.
const minorOfFiveInFour = 23

// generation is a minor version, with 5.y renumbered as 4.(23+y).
type generation struct{ major, minor uint64 }

func generationOf(version string) (generation, error) {
	if len(version) <= maxLength {
		if v, err := semver.ParseTolerant(version); err == nil {
			if v.Major == 5 {
				return generation{4, v.Minor + minorOfFiveInFour}, nil
			}
			return generation{v.Major, v.Minor}, nil
		}
	}
	return generation{}, faultf(ErrNoVersion, "%.64q is not a version; write it like 4.19.0", version)
}

func (g generation) next() generation { return generation{g.major, g.minor + 1} }

func (g generation) before(other generation) bool {
	return cmp.Or(cmp.Compare(g.major, other.major), cmp.Compare(g.minor, other.minor)) < 0
}

func (g generation) String() string {
	if g.major == 4 && g.minor >= minorOfFiveInFour {
		return fmt.Sprintf("5.%d", g.minor-minorOfFiveInFour)
	}
	return fmt.Sprintf("%d.%d", g.major, g.minor)
}

// CheckMove refuses a move to an older minor version, or past the next one. Any
// move within a minor passes, and so does any from "", when nothing runs yet.
func CheckMove(fromVersion, toVersion string) error {
	to, err := generationOf(toVersion)
	if err != nil || fromVersion == "" {
		return err
	}
	from, err := generationOf(fromVersion)
	if err != nil {
		return err
	}
	switch {
	case to == from, to == from.next():
		return nil
	case to.before(from):
		return faultf(ErrDowngrade, "moving from %s to %s is a minor downgrade, which HyperShift refuses; choose a release of %s or %s", fromVersion, toVersion, from, from.next())
	default:
		return faultf(ErrSkippedMinor, "moving from %s to %s skips a minor version; upgrade to a release of %s first", fromVersion, toVersion, from.next())
	}
}

// SameMinor reports whether a and b are versions of one minor release.
func SameMinor(a, b string) bool {
	first, errFirst := generationOf(a)
	second, errSecond := generationOf(b)
	return errFirst == nil && errSecond == nil && first == second
}

// Before reports whether a version belongs to an older minor than the other, which may be
// a version or a minor such as 4.20. A pre-release counts as its minor. What is not a version
// is before nothing, and nothing is before it.
func Before(version, other string) bool {
	first, errFirst := generationOf(version)
	second, errSecond := generationOf(other)
	return errFirst == nil && errSecond == nil && first.before(second)
}
