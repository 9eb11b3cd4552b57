package schedule

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	monday   = 978307200 // 1 January 2001
	base     = 10
	delay    = 2 * minute
	interval = 30
)

// A job adds height workers for three minutes, at each of its starts.
type job struct {
	height float64
	starts []float64
}

// every returns the starts of a job, from first until end.
func every(period, first, end float64) (starts []float64) {
	for at := first; at < end; at += period {
		starts = append(starts, at)
	}
	return starts
}

func except(starts []float64, skip func(float64) bool) []float64 {
	return slices.DeleteFunc(starts, skip)
}

// A run is a learner, and what it predicted at each step.
type run struct {
	*Learner
	jobs        []job
	now, offset float64
	forecasts   []Forecast
}

func learn(until float64, jobs ...job) *run {
	r := &run{Learner: New(), jobs: jobs}
	r.goOn(until)
	return r
}

func (r *run) goOn(until float64) {
	for r.now < until {
		r.now += interval
		level := float64(base)
		for _, j := range r.jobs {
			if next, _ := slices.BinarySearch(j.starts, r.now); next > 0 && r.now <= j.starts[next-1]+3*minute {
				level += j.height
			}
		}
		r.forecasts = append(r.forecasts, r.Observe(&Observation{
			Time: monday + r.now, Seconds: interval, Offset: r.offset, Level: level,
			Delay: delay, Horizon: delay + interval, Interval: interval, MissShare: 0.01,
		}))
	}
}

// expected returns the load that was predicted, in time for workers to be ready at start.
func (r *run) expected(start float64) float64 {
	return r.forecasts[len(r.forecasts)-int((r.now-start+delay)/interval)].Expected
}

// unforeseen returns those of starts for which less than height was predicted.
func (r *run) unforeseen(height float64, starts []float64) []float64 {
	return except(slices.Clone(starts), func(at float64) bool { return at > r.now || r.expected(at) >= base+0.9*height })
}

// readyShare is the share of the time since from in which some surge was expected.
func (r *run) readyShare(from float64) (share float64) {
	steps := r.forecasts[int(from/interval):]
	for _, f := range steps {
		if f.Expected > 0 {
			share++
		}
	}
	return share / float64(len(steps))
}

func TestAnyPeriodIsFoundInAFewTurns(t *testing.T) {
	for period, surprises := range map[float64]int{
		8 * minute: 7, 15 * minute: 4, 47*minute + 13: 5, hour: 3, 7*hour + 11*minute: 4, day: 2, week: 2,
	} {
		t.Run(Every(period), func(t *testing.T) {
			end := min(30*period, 5*week)
			starts := every(period, hour+7, end)
			r := learn(end, job{100, starts})
			assert.LessOrEqual(t, len(r.unforeseen(100, starts)), surprises)
			assert.Empty(t, r.unforeseen(100, starts[surprises:]))
			assert.Less(t, r.readyShare(end/2), 5*minute/period)
		})
	}
}

func TestSeveralPeriodsAreToldApartAndAddUp(t *testing.T) {
	hourly, odd, nightly := every(hour, hour, week), every(173*minute, 20*minute, week), every(day, 2*hour, week)
	r := learn(week, job{50, hourly}, job{80, odd}, job{200, nightly})
	assert.Empty(t, r.unforeseen(50, hourly[24:]))
	assert.Empty(t, r.unforeseen(80, odd[8:]))
	assert.Empty(t, r.unforeseen(250, nightly[2:]), "the hourly job runs then too")
	assert.InDelta(t, base+50, r.expected(6*day+4*hour), 10, "the nightly job does not inflate the hourly one")
	assert.Regexp(t, `^every 1h: about 50 more busy workers, 95% likely; next on Mon 8 Jan 00:00:00 UTC
every 2h53m: about 80 more .* Mon 8 Jan 02:2[67]:.. UTC
every day: about 2[01]. more .* Mon 8 Jan 02:00:00 UTC$`, r.Describe(time.UTC))
}

func TestNightsAndWeekendsAreLearnt(t *testing.T) {
	closed := func(at float64) bool {
		return math.Mod(at, week) >= 5*day || math.Mod(at, day) < 9*hour || math.Mod(at, day) >= 17*hour
	}
	for period, description := range map[float64]string{day: "every day except Sat, Sun:", 30 * minute: "every 30m for part of the day except Sat, Sun:"} {
		t.Run(Every(period), func(t *testing.T) {
			starts := except(every(period, 9*hour, 4*week), closed)
			r := learn(4*week, job{100, starts})
			assert.Empty(t, r.unforeseen(100, starts[len(starts)*3/10:]))
			assert.Zero(t, r.expected(2*week+3*day+3*hour), "at night")
			assert.Zero(t, r.readyShare(3*week+5*day), "at the weekend")
			assert.Contains(t, r.Describe(time.UTC), description)
		})
	}
}

func TestSkippedRunsAndLikelySurgesAreStillExpected(t *testing.T) {
	for _, chance := range []float64{0.9, 0.5, 0.2} {
		t.Run(fmt.Sprint(chance), func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 0))
			starts := except(every(hour, hour, week), func(float64) bool { return random.Float64() > chance })
			r := learn(week, job{100, starts})
			assert.Empty(t, r.unforeseen(100, starts[8:]))
			assert.InDelta(t, chance, r.patterns[0].rate(), 0.15)
		})
	}
}

func TestAMovedScheduleIsMissedOnce(t *testing.T) {
	for name, c := range map[string]struct{ period, shift float64 }{
		"to summer time": {day, -hour}, "to winter time": {day, hour}, "an hourly job": {hour, 25 * minute}, "a little earlier": {hour, -170},
	} {
		t.Run(name, func(t *testing.T) {
			moved := every(c.period, 10*c.period+2*hour+c.shift, 20*c.period)
			r := learn(20*c.period, job{100, append(every(c.period, 2*hour, 10*c.period+2*hour), moved...)})
			assert.Equal(t, moved[:1], r.unforeseen(100, moved))
			assert.Zero(t, r.expected(moved[4]-c.shift), "at the old time")
		})
	}
}

func TestOneRunThatIsOffByMinutesLeavesNoTrace(t *testing.T) {
	for _, by := range []float64{-170, -60, 60, 170, 400} {
		starts := every(hour, hour, 2*day)
		starts[20] += by
		r := learn(2*day, job{100, starts})
		assert.Empty(t, r.unforeseen(100, starts[21:]), "off by %v s", by)
		assert.Regexp(t, `^every 1h: about 100 [^\n]*$`, r.Describe(time.UTC), "off by %v s", by)
	}
}

func TestAJobThatSleepsBetweenRunsIsFollowed(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var starts []float64
	for at := float64(hour); at < week; at += 125*minute + 180*(random.Float64()-0.5) {
		starts = append(starts, at)
	}
	assert.LessOrEqual(t, len(learn(week, job{100, starts}).unforeseen(100, starts[10:])), 1)
}

func TestAChangeOfTheProcesssClocksIsNotMissed(t *testing.T) {
	summer := every(day, 7*day+8*hour, 10*day)
	r := learn(7*day+2*hour, job{100, append(every(day, 9*hour, 7*day), summer...)})
	r.offset = hour
	r.goOn(10 * day)
	assert.Empty(t, r.unforeseen(100, summer))
}

func TestAnEndedScheduleIsDroppedAndThenForgotten(t *testing.T) {
	r := learn(2*day, job{100, every(hour, hour, day)})
	assert.Zero(t, r.readyShare(day+4*hour))
	assert.Empty(t, r.Describe(time.UTC))
	r.goOn(week)
	assert.Empty(t, r.patterns)
}

func TestAShortPeriodThatHasEndedIsNotExpectedAgain(t *testing.T) {
	for _, period := range []float64{7, minute, 4 * minute} {
		p := pattern{period: period}
		for range 20 {
			p.settle(true)
		}
		var expected int
		for range 200 {
			if p.likely >= 0.02 {
				expected++
			}
			p.settle(false)
		}
		assert.InDelta(t, 3, expected, 1, "every %v s", period)
	}
}

func TestSurgesAtRandomAreHardlyEverExpected(t *testing.T) {
	for _, gap := range []float64{20 * minute, 3 * hour, day} {
		var share float64
		for seed := range uint64(5) {
			random := rand.New(rand.NewPCG(seed, 0))
			var starts []float64
			for at := 0.0; at < 2*week; at += gap * random.ExpFloat64() {
				starts = append(starts, at)
			}
			share += learn(2*week, job{100, starts}).readyShare(0) / 5
		}
		assert.Less(t, share, (5*minute/gap)/3, "a third of what a true schedule would cost, with gaps of %v s", gap)
	}
}

func TestALearnerGoesOnFromWhatItSavedAfterAGap(t *testing.T) {
	odd, nightly := every(47*minute, hour, week), every(day, 2*hour+10*minute, week)
	r := learn(2*day, job{100, odd}, job{300, nightly})
	data, err := json.Marshal(r.Save())
	require.NoError(t, err)
	var saved Saved
	require.NoError(t, json.Unmarshal(data, &saved))
	r.Learner, err = Restore(&saved)
	require.NoError(t, err)
	assert.Equal(t, &saved, r.Save())

	r.now = 3*day + 10*minute
	r.goOn(4 * day)
	later := func(starts []float64) []float64 {
		return except(starts, func(at float64) bool { return at < 3*day+15*minute })
	}
	assert.Empty(t, r.unforeseen(100, later(odd)))
	assert.Empty(t, r.unforeseen(300, later(nightly)))
}

func TestImpossibleSavedFiguresAreRefused(t *testing.T) {
	for name, spoil := range map[string]func(*savedPattern){
		"no period": func(p *savedPattern) { p.Period = 0 },
		"no surges": func(p *savedPattern) { p.Surges = nil },
		"no height": func(p *savedPattern) { p.Surges[0].Height = 0 },
		"no date":   func(p *savedPattern) { p.Due = 1e300 },
		"too often": func(p *savedPattern) { p.Came = p.Times + 1 },
	} {
		saved := learn(6*hour, job{100, every(hour, hour, day)}).Save()
		spoil(&saved.Patterns[0])
		_, err := Restore(saved)
		assert.ErrorIs(t, err, errImpossible, name)
	}
}

func TestMemoryIsFixedAndSmall(t *testing.T) {
	var jobs []job
	for i := range 2 * mostPatterns {
		jobs = append(jobs, job{50 * math.Pow(1.1, float64(i)), every(day, float64(i*i*20+i*600), week)})
	}
	r := learn(4*day, jobs...)
	assert.Equal(t, mostPatterns, cap(r.patterns))
	assert.Equal(t, mostUnexplained, cap(r.unexplained))
	assert.Less(t, mostPatterns*unsafe.Sizeof(pattern{})+mostUnexplained*unsafe.Sizeof(surge{}), uintptr(128<<10))
}
