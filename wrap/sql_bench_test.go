package wrap_test

import (
	"database/sql"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
)

// BenchmarkDatabase reports what the wrapper adds to a query. That is a small difference of two
// times that drift, so they take turns, and it is the median of the turns.
func BenchmarkDatabase(b *testing.B) {
	const turn = 2000
	timeOne := func(db *sql.DB) float64 {
		var n int
		began := time.Now()
		for range turn {
			if err := db.QueryRow("0", 1).Scan(&n); err != nil {
				require.NoError(b, err)
			}
		}
		return float64(time.Since(began)) / turn
	}
	wrapped, _ := new(fakeDatabase).open(b, controller.Config{Max: 8})
	plain := new(fakeDatabase).plain(b, 8)
	var plains, added []float64
	for b.Loop() {
		base := timeOne(plain)
		plains, added = append(plains, base), append(added, timeOne(wrapped)-base)
	}
	slices.Sort(plains)
	slices.Sort(added)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(plains[len(plains)/2], "plain-ns")
	b.ReportMetric(added[len(added)/2], "added-ns")
}
