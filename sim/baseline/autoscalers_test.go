package baseline

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/sim"
)

func TestKnativeSettlesAtDemandOverItsTarget(t *testing.T) {
	h := follow(t, withKnobs(t, "knative"), wideBounds, sim.Model{Until: 3 * time.Minute}, batchOf(7, 0, time.Hour))
	assert.Equal(t, []int{1, 10, 10}, h.at(1, 2, 170))
}

func TestKnativePanicsAtALeapHoldsAMinuteAndThenAtMostHalves(t *testing.T) {
	// 70 more tasks arrive at 100 s. The panic window sees a third of them each tick.
	h := follow(t, withKnobs(t, "knative"), wideBounds, sim.Model{Until: 4 * time.Minute}, batchOf(7, 0, time.Hour), batchOf(70, 100*second, 6*second))
	assert.Equal(t, []int{10, 44, 77, 110}, h.at(100, 102, 104, 106))
	assert.Equal(t, []int{110, 55, 27}, h.at(162, 164, 166))
	assert.Equal(t, []int{10}, h.at(200))
}

func TestKnativeScalesToZeroAfterItsWindowAndItsGrace(t *testing.T) {
	h := follow(t, withKnobs(t, "knative"), controller.Config{Max: 10}, sim.Model{Until: 3 * time.Minute}, batchOf(1, 0, second))
	assert.Equal(t, []int{0, 1, 0}, h.at(1, 90, 94))
}

func TestHPAGrowsAtItsTwoPaces(t *testing.T) {
	for behavior, want := range map[string][]int{"false": {1, 4, 8, 16}, "true": {1, 5, 10, 20}} {
		h := follow(t, withKnobs(t, "hpa", "behavior", behavior), wideBounds, sim.Model{Until: time.Minute}, batchOf(100, 0, time.Hour))
		assert.Equal(t, want, h.at(14, 15, 30, 45), "with behavior %s", behavior)
	}
}

func TestHPAIgnoresSmallChangesAndHoldsForFiveMinutes(t *testing.T) {
	r := withKnobs(t, "hpa", "utilization", "0.5")
	h := follow(t, r, wideBounds, sim.Model{Until: 20 * time.Minute},
		batchOf(20, 0, time.Hour), batchOf(1, 300*second, time.Hour), batchOf(9, 600*second, time.Minute))
	assert.Equal(t, []int{40, 40, 60, 60, 42}, h.at(299, 599, 615, 959, 960))
}

func TestHPAOnBusyWorkersGrowsByAQuarterAtMost(t *testing.T) {
	cfg, model, backlog := controller.Config{Min: 16, Max: 1000}, sim.Model{Until: time.Minute}, batchOf(1000, 0, time.Hour)
	assert.Equal(t, []int{20, 25, 32}, follow(t, withKnobs(t, "hpa-util"), cfg, model, backlog).at(15, 30, 45))
	assert.Equal(t, []int{16}, follow(t, withKnobs(t, "hpa-util", "utilization", "0.92"), cfg, model, backlog).at(45), "never, with a high target")
	model.StartDelay = time.Hour
	assert.Equal(t, []int{20, 20}, follow(t, withKnobs(t, "hpa-util"), cfg, model, backlog).at(15, 45), "nor while workers are starting")
}
