package trace

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestSortKeepsTiesInOrderAndEachTaskWithItsRecord(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		n, width := rapid.IntRange(0, 300).Draw(t, "tasks"), rapid.IntRange(0, 62).Draw(t, "bits")
		tasks, recorded := make([]Task, n), make([]Recorded, n)
		for i := range tasks {
			// Each task's own width makes clusters, and its index stands in for its duration and wait.
			tasks[i] = Task{time.Duration(rng.Int64N(1<<rng.IntN(width+1))) - time.Hour, time.Duration(i)}
			recorded[i].Wait = time.Duration(i)
		}
		sorted := slices.Clone(tasks)
		sortTasks(sorted, recorded)
		slices.SortStableFunc(tasks, byArrival)
		require.Equal(t, tasks, sorted)
		for i, task := range sorted {
			require.Equal(t, task.Duration, recorded[i].Wait)
		}
	})
}
