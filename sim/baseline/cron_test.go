package baseline

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/simrun"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/trace"
)

func TestCronKeepsEachFloorFromItsLeadToTheEndOfItsHour(t *testing.T) {
	rival, err := Parse("cron,floors=0:2/33:40/34:3,lead=5m") // Tuesday from 9 to 10
	require.NoError(t, err)
	workers := map[time.Duration]int{}
	model := sim.Model{Start: time.Date(2026, time.March, 3, 8, 0, 0, 0, time.UTC)}
	var tasks []trace.Task
	for at := time.Duration(0); at < 3*time.Hour; at += time.Minute {
		tasks = append(tasks, trace.Task{Arrival: at, Duration: second})
	}
	observer := simrun.Observer{
		Every: time.Minute, Snapshot: func(s simrun.Snapshot) { workers[s.Time] = s.Workers },
	}
	_, err = sim.Run(simrun.WithObserver(t.Context(), observer), tasks, rival.Policy(wideBounds), model)
	require.NoError(t, err)
	for at, want := range map[time.Duration]int{54: 2, 55: 40, 119: 40, 120: 3} {
		assert.Equal(t, want, workers[at*time.Minute], "after %d minutes", at)
	}
}

func TestTunedCronPaysForAPeakOnlyInItsHour(t *testing.T) {
	day := []trace.Segment{{Length: 9 * time.Hour, Rate: 0.01}, {Length: time.Hour, Rate: 0.5}, {Length: 14 * time.Hour, Rate: 0.01}}
	tasks, err := trace.Generate(slices.Repeat(day, 2), trace.Exponential(time.Minute), 1)
	require.NoError(t, err)
	p := Problem{Tasks: tasks, Model: sim.Model{StartDelay: 5 * time.Minute}, Config: controller.Config{Min: 1, Max: 1000, Interval: time.Minute}}
	trials, err := p.Tune(t.Context(), withKnobs(t, "cron"), &Fixed{})
	require.NoError(t, err)
	assert.True(t, trials[0].Met)
	assert.Less(t, trials[0].Result.Waste(), 0.1*trials[1].Result.Waste())
}

func TestMalformedFloorsAreRefused(t *testing.T) {
	for _, floors := range []string{"", "5", "168:1", "3:1/2:1", "0:-1", "0:x"} {
		_, err := Parse("cron,floors=" + floors)
		assert.ErrorContains(t, err, "it must be a list such as", floors)
	}
}
