package labtest

import "testing"

// Subtest is t.Run for a subtest that looks at its parent's bridge. It gets a fixture that fails the subtest, and not the parent.
func (f *Fixture) Subtest(t *testing.T, name string, test func(*testing.T, *Fixture)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		own := *f
		own.T = t
		test(t, &own)
	})
}
