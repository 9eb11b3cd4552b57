package scaling

import (
	"math"
	"time"

	"gonum.org/v1/gonum/mathext"

	"github.com/tidepool/tidepool/window"
)

// lengthSamples is the memory of the task length, in samples in which some task ran.
const lengthSamples = 100

// A meter makes the samples that a [window.Sampler] would, as nearly as totals allow.
type meter struct {
	seen     time.Duration // the length of all samples
	last     Totals
	lastLate float64 // the chance that a task which arrived then was late

	busySeconds, completions float64 // fading sums
	// Fractions of a task, which wait for the next sample.
	arrived, completed, late float64
}

// taskLength is the mean, in seconds. It is infinite until a task has ended.
func (m *meter) taskLength() float64 {
	if m.completions == 0 {
		return math.Inf(1)
	}
	return m.busySeconds / m.completions
}

// sample describes the time up to t, when the queue was q.
func (m *meter) sample(t Totals, q queue, settings Settings) window.Sample {
	last, length := m.last, t.Time.Sub(m.last.Time)
	unchanged := t.Completed == 0 && t.Running == last.Running && t.Waiting == last.Waiting
	if m.seen == 0 || length <= 0 || length > settings.Interval*3/2 && !unchanged {
		last, length = t, settings.Interval // after a gap, only the last interval is known
	}
	busySeconds := length.Seconds() * (last.Running + t.Running) / 2
	if busySeconds+t.Completed > 0 {
		m.busySeconds += busySeconds - m.busySeconds/lengthSamples
		m.completions += t.Completed - m.completions/lengthSamples
	}
	arrivals := max(0, t.Completed+t.demand()-last.demand())
	late := q.lateChance(settings.TargetWait.Seconds() / m.taskLength())

	s := window.Sample{
		End: t.Time, Length: length,
		Arrivals:    takeWhole(&m.arrived, arrivals),
		Completions: takeWhole(&m.completed, t.Completed),
		Late:        takeWhole(&m.late, arrivals*(m.lastLate+late)/2),
		BusyTime:    time.Duration(min(busySeconds*float64(time.Second), math.MaxInt64/2)),
		PeakBusy:    int(math.Ceil(max(last.Running, t.Running))),
		PeakDemand:  int(math.Ceil(max(last.demand(), t.demand()))),
		State:       window.State{Busy: int(math.Round(t.Running)), Queued: int(math.Round(t.Waiting))},
	}
	// Tasks that arrive at random find what a scrape finds, and add themselves.
	s.Found.Add(last.demand()+1, float64(s.Arrivals)/2)
	s.Found.Add(t.demand()+1, float64(s.Arrivals)/2)

	m.seen, m.last, m.lastLate = m.seen+length, t, late
	return s
}

// takeWhole adds n to rest, and takes the whole tasks out.
func takeWhole(rest *float64, n float64) int64 {
	whole, fraction := math.Modf(*rest + n)
	*rest = fraction
	return int64(whole)
}

// A queue is what a task would find if it arrived now.
type queue struct{ slots, running, waiting float64 }

// lateChance is the chance that it would wait for longer than patience, in task
// lengths. No exporter counts late tasks, and the estimator steers by them.
func (q queue) lateChance(patience float64) float64 {
	if q.waiting == 0 && q.running < q.slots {
		return 0
	}
	ahead := q.waiting + max(0, q.running-q.slots)
	ending := min(q.running, q.slots) * patience // tasks expected to end meanwhile
	if !(ending > 0) {
		return 1
	}
	return mathext.GammaIncRegComp(ahead+1, min(ending, math.MaxInt32)) // Poisson: no more end than are ahead
}
