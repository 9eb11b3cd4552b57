package trace

import (
	"fmt"
	"math"
	"time"
)

// Scale returns the trace as it would be with factor times the traffic, at the same times of day. Below 1 it
// drops tasks at random. Above 1 it adds independent ones to each stretch in which the rate is steady.
//
// Copying each task would multiply the trace's chance clusters too. Speeding time
// up would shorten every burst and lull, against a start delay that stays the same.
func Scale(tasks []Task, factor float64, seed uint64) ([]Task, error) {
	rng, expected := newRand(seed, scaleStream), factor*float64(len(tasks))
	if !(factor > 0 && expected <= maxTasks) {
		return nil, fmt.Errorf("cannot scale the load by %g: the factor must be above zero, and give no %w", factor, errTooManyTasks)
	}
	whole, fraction := math.Modf(factor)
	result := make([]Task, 0, int(expected+5*math.Sqrt(expected))+1)
	var stretches []stretch
	for lo := 0; lo < len(tasks); lo += longestStretch {
		stretches = stretch{lo, min(lo+longestStretch, len(tasks))}.appendSteady(stretches, tasks)
	}
	for _, s := range stretches {
		from, to := s.times(tasks)
		for i := s.lo; i < s.hi; i++ {
			n := int(whole)
			if rng.Float64() < fraction {
				n++
			}
			if n > 0 || i == 0 { // the first task always stays, so that times keep their meaning
				result = append(result, tasks[i])
			}
			for range n - 1 {
				like := tasks[s.lo+rng.IntN(s.hi-s.lo)]
				result = append(result, Task{from + time.Duration(rng.Int64N(int64(to-from)+1)), like.Duration})
			}
		}
	}
	sortTasks(result)
	return result, nil
}

const (
	// longestStretch, in tasks, bounds the search, and the drift in rate that goes unnoticed.
	longestStretch = 2048
	// changeThreshold is a log-likelihood ratio that steady traffic reaches about once in 100,000 tasks.
	changeThreshold = 12
	// smallestBurst is the fewest gaps that count as a burst. Fewer may just be a coarse clock.
	smallestBurst = 8
)

// A stretch is the tasks [lo, hi) of a trace.
type stretch struct{ lo, hi int }

// appendSteady splits s into stretches whose arrivals could be Poisson at one rate, and appends them in order.
func (s stretch) appendSteady(list []stretch, tasks []Task) []stretch {
	if s.lo == s.hi {
		return list
	}
	odd, found := s.findChange(tasks)
	if !found {
		return append(list, s)
	}
	for _, part := range []stretch{{s.lo, odd.lo}, odd, {odd.hi, s.hi}} {
		list = part.appendSteady(list, tasks)
	}
	return list
}

// findChange returns the least likely burst or lull, if any is too unlikely to be chance. A lull may hold no task.
func (s stretch) findChange(tasks []Task) (odd stretch, found bool) {
	mean, most := float64(s.meanGap(tasks)), float64(changeThreshold)
	for gaps := 1; 2*gaps < s.hi-s.lo && mean > 0; gaps *= 2 {
		for i := s.lo; i+gaps < s.hi; i += (gaps + 3) / 4 {
			// A nanosecond more keeps the logarithm finite where tasks coincide.
			ratio := float64(tasks[i+gaps].Arrival-tasks[i].Arrival+1) / (float64(gaps) * mean)
			if ratio < 1 && gaps < smallestBurst {
				continue
			}
			if score := float64(gaps) * (ratio - 1 - math.Log(ratio)); score > most {
				most, found, odd = score, true, stretch{i, i + gaps + 1}
				if ratio > 1 { // the tasks at a lull's ends belong to the traffic beside it
					odd = stretch{i + 1, i + gaps}
				}
			}
		}
	}
	return odd, found
}

// meanGap is 0 for a lone task.
func (s stretch) meanGap(tasks []Task) time.Duration {
	return (tasks[s.hi-1].Arrival - tasks[s.lo].Arrival) / time.Duration(max(s.hi-s.lo-1, 1))
}

// times returns when the stretch began and ended: half a gap outside its first and last arrivals, within the trace.
func (s stretch) times(tasks []Task) (from, to time.Duration) {
	from, to = tasks[s.lo].Arrival, tasks[s.hi-1].Arrival
	before, after := from-tasks[max(s.lo-1, 0)].Arrival, tasks[min(s.hi, len(tasks)-1)].Arrival-to
	if s.hi-s.lo > 1 {
		gap := s.meanGap(tasks)
		before, after = min(before, gap), min(after, gap)
	}
	return from - before/2, to + after/2
}
