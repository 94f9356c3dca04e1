package labtest

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

var seed = sync.OnceValues(func() (uint64, error) {
	chosen, err := chooseSeed()
	if err == nil {
		// Not t.Log, which is lost when the run times out.
		fmt.Printf("the seed is %d; repeat this run with CHAOS_SEED=%[1]d\n", chosen)
	}
	return chosen, err
})

func chooseSeed() (uint64, error) {
	if value := os.Getenv("CHAOS_SEED"); value != "" {
		return strconv.ParseUint(value, 10, 64)
	}
	if commit, err := exec.Command("git", "rev-parse", "--verify", "HEAD").Output(); err == nil {
		return strconv.ParseUint(fmt.Sprintf("%.8s", commit), 16, 64)
	}
	return uint64(rand.Uint32()), nil
}

// Seed is CHAOS_SEED. Without that it follows from the commit, and without git history it is random. It is printed once.
func Seed(t testing.TB) uint64 {
	t.Helper()
	chosen, err := seed()
	require.NoError(t, err, "CHAOS_SEED must be a whole number")
	return chosen
}

// Sample gives up to n of the cases, shuffled by the seed. Each is ranked by its name alone,
// so a seed picks much the same ones when the list gains or loses a case.
func Sample[T fmt.Stringer](t testing.TB, cases []T, n int) []T {
	t.Helper()
	chosen := Seed(t)
	rank := func(each T) []byte {
		sum := sha256.Sum256(fmt.Appendf(nil, "%d %s", chosen, each))
		return sum[:]
	}
	ranked := slices.SortedFunc(slices.Values(cases), func(a, b T) int { return bytes.Compare(rank(a), rank(b)) })
	return ranked[:min(n, len(ranked))]
}
