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
	readAt   time.Time
	reread   time.Duration // for how long the totals before the last were only read again
	last     Totals        // of the last sample
	lastLate float64       // the chance that a task which arrived then was late

	busySeconds, completions float64 // fading sums
	latestLength             float64 // the task length that the last sample alone shows, or less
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

// sample describes the time up to t, when the queue was q. There is none until the next scrape:
// totals that are only read again would look like a silence, and the scrape after them like a burst.
func (m *meter) sample(t Totals, q queue, settings Settings) (_ window.Sample, scraped bool) {
	sinceRead := t.Time.Sub(m.readAt)
	unchanged := t.Completed == 0 && t.Running == m.last.Running && t.Waiting == m.last.Waiting
	switch m.readAt = t.Time; {
	case m.seen == 0 || sinceRead <= 0 || sinceRead > settings.Interval*3/2 && !unchanged:
		m.last = t // after a gap, only the last interval is known
		sinceRead, m.last.Time = settings.Interval, t.Time.Add(-settings.Interval)
	case t.Scraped.Equal(m.last.Scraped) && unchanged:
		return window.Sample{}, false
	}
	last, length := m.last, t.Time.Sub(m.last.Time)
	m.reread = length - sinceRead
	busySeconds := length.Seconds() * (last.Running + t.Running) / 2
	if busySeconds+t.Completed > 0 {
		m.busySeconds += busySeconds - m.busySeconds/lengthSamples
		m.completions += t.Completed - m.completions/lengthSamples
	}
	m.latestLength = busySeconds / (t.Completed + 1)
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
	return s, true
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
