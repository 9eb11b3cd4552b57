package monitor

import (
	"strconv"
	"testing"

	"github.com/tidepool/tidepool/controller"
)

// BenchmarkLook leaves out the snapshot, which costs what a call of Stats does.
func BenchmarkLook(b *testing.B) {
	for _, keys := range []int{0, 256, 5000} {
		b.Run(strconv.Itoa(keys), func(b *testing.B) {
			cfg, stats := controller.Config{Max: 8}, controller.Stats{Max: 8, Limit: 8}
			var byKey map[string]controller.Stats
			if keys > 0 {
				byKey = map[string]controller.Stats{}
			}
			for i := range keys {
				byKey[strconv.Itoa(i)] = stats
			}
			m := New(func() *controller.Config { return &cfg })
			m.Start(func() (controller.Stats, map[string]controller.Stats) { return stats, byKey })
			defer m.Stop()
			for b.Loop() {
				m.look()
			}
		})
	}
}
