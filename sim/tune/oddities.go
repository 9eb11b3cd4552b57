package tune

import (
	"slices"
	"time"

	"github.com/tidepool/tidepool/internal/evidence"
)

// longSilence returns a gap between tasks that is over a third of the trace. It may be a hole in the data.
func (r replay) longSilence() (silence evidence.Stretch) {
	for i := 1; i < len(r.tasks); i++ {
		if from := r.tasks[i-1].Arrival; r.tasks[i].Arrival-from > max(r.span()/3, silence.Length) {
			silence = evidence.Stretch{From: from, Length: r.tasks[i].Arrival - from}
		}
	}
	return silence
}

// slowSpell returns the block in which tasks took longest, if they took over ten times as long as in most.
// It goes by medians, which a few long tasks do not move.
func (r replay) slowSpell(s split) evidence.Stretch {
	const slower = 10
	bounds := append(slices.Compact(slices.Clone(s.first)), len(r.tasks))
	medians := make([]time.Duration, len(bounds)-1)
	for b := range medians {
		var durations []time.Duration
		for _, task := range r.tasks[bounds[b]:bounds[b+1]] {
			durations = append(durations, task.Duration)
		}
		medians[b] = median(durations)
	}
	worst := slices.Index(medians, slices.Max(medians))
	if longest := medians[worst]; longest/slower <= median(medians) {
		return evidence.Stretch{}
	}
	from := r.tasks[bounds[worst]].Arrival
	return evidence.Stretch{From: from, Length: r.tasks[bounds[worst+1]-1].Arrival - from + 1}
}

// median sorts its argument.
func median(values []time.Duration) time.Duration {
	slices.Sort(values)
	return values[len(values)/2]
}
