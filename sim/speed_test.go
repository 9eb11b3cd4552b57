package sim_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/workload"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/trace"
)

// BenchmarkReplay has 100 tasks an interval, and loads of several sizes, since the heap of running tasks grows with them.
func BenchmarkReplay(b *testing.B) {
	for _, load := range []int{5, 50, 500} {
		tasks := poisson(b, trace.Lognormal(time.Duration(load)*time.Millisecond, 1), workload.Steady(1000, 10*time.Minute)...)
		for _, p := range []struct {
			name   string
			policy sim.Policy
		}{
			{"fixed", sim.Fixed(load + load/5 + 3)},
			{"adaptive", sim.Adaptive(controller.Config{Min: 1, Max: 1000})},
		} {
			b.Run(fmt.Sprintf("%s/busy=%d", p.name, load), func(b *testing.B) {
				for b.Loop() {
					if _, err := sim.Run(b.Context(), tasks, p.policy, sim.Model{StartDelay: 100 * time.Millisecond}); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.N*len(tasks))/1e6/b.Elapsed().Seconds(), "Mtasks/s")
			})
		}
	}
}
