package labtest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestThreeSeedsRunEveryTest(t *testing.T) {
	times := map[string]int{}
	for chosen := range uint64(3) {
		names, _, err := leftOut("../../e2e", 7+chosen, []string{"csr_policy"})
		require.NoError(t, err)
		for _, name := range names {
			times[name]++
		}
	}
	all, total, err := leftOut("../../e2e", 0, nil)
	require.NoError(t, err)
	require.Greater(t, len(all), total/2)
	assert.Less(t, len(times), total, "those of csr_policy are never left out")
	for name, count := range times {
		assert.Equal(t, 2, count, name)
	}

	_, _, err = leftOut("../../e2e", 0, []string{"renamed"})
	assert.ErrorContains(t, err, "renamed_test.go")
}
