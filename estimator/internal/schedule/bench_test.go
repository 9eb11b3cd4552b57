package schedule

import (
	"math/rand/v2"
	"testing"
)

// The worst case: surges at random every 20 samples, so that each starts a search of all the earlier ones.
func BenchmarkObserveAmongStrays(b *testing.B) {
	l, random := New(), rand.New(rand.NewPCG(1, 0))
	o := Observation{Time: monday, Seconds: interval, Delay: delay, Horizon: delay + interval, Interval: interval, MissShare: 0.01}
	b.ReportAllocs()
	for b.Loop() {
		o.Time, o.Level = o.Time+interval, base
		if random.IntN(20) == 0 {
			o.Level += 100
		}
		l.Observe(&o)
	}
}
