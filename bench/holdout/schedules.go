package main

import (
	"math"
	"time"

	"github.com/tidepool/tidepool/sim/trace"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
	// grain is the length of a segment of scheduled load.
	grain = 10 * time.Second
)

// A job adds load on a schedule.
type job struct {
	period, first, length time.Duration
	height                float64 // as a multiple of the base load
	ramp, jitter          time.Duration
	variation             float64 // of the logarithm of the height

	// change, if set, says when a run that is due really starts, and whether it does.
	change func(due time.Duration) (time.Duration, bool)
}

// job draws one with the given period. Half of them are perfectly regular.
func (s sketch) job(period time.Duration) job {
	j := job{
		period: period, first: time.Duration(s.Int64N(int64(period))),
		length: min(period/4, s.times(s.delay, 0.5, 10)), height: s.between(2, 12),
	}
	if s.IntN(2) == 0 {
		j.ramp, j.jitter, j.variation = s.times(j.length, 0.02, 0.5), min(period/20, s.times(s.delay, 0.05, 1.5)), s.between(0.05, 0.3)
	}
	return j
}

func (s sketch) roundPeriod() time.Duration {
	return max(s.delay*6, []time.Duration{15 * time.Minute, 30 * time.Minute, time.Hour, time.Hour, 2 * time.Hour, 6 * time.Hour}[s.IntN(6)])
}

func (s sketch) oddPeriod() time.Duration { return s.times(s.delay, 4, 150) }

// anyJob draws a job that runs daily, or at a round or an odd period.
func (s sketch) anyJob() job {
	return s.job([]time.Duration{s.roundPeriod(), s.oddPeriod(), day}[s.IntN(3)])
}

// later draws a time in the scored part of the run.
func (s sketch) later() time.Duration { return s.times(s.length, 0.5, 0.8) }

func (j job) when(runs func(due time.Duration) bool) job {
	j.change = func(due time.Duration) (time.Duration, bool) { return due, runs(due) }
	return j
}

func (j job) movedBy(shift, from time.Duration) job {
	j.change = func(due time.Duration) (time.Duration, bool) {
		if due >= from {
			due += shift
		}
		return due, true
	}
	return j
}

func weekday(at time.Duration) bool { return at%week < 5*day }

// schedule adds jobs to a base load, which in half of the cases swells and ebbs each day.
func (s sketch) schedule(jobs ...job) []trace.Segment {
	load, swell := make([]trace.Segment, s.length/grain), float64(s.IntN(2))*s.between(0.2, 0.7)
	for i := range load {
		load[i] = trace.Segment{Length: grain, Rate: s.rate * (1 - swell*math.Cos(2*math.Pi*float64(i)/float64(day/grain)))}
	}
	for _, j := range jobs {
		for due := j.first; due < s.length; due += j.period {
			start, runs := due, true
			if j.change != nil {
				start, runs = j.change(due)
			}
			start += time.Duration((2*s.Float64() - 1) * float64(j.jitter))
			rate := s.rate * j.height * math.Exp(j.variation*s.NormFloat64())
			for at := max(0, start); runs && at < min(start+j.length, s.length); at += grain {
				load[at/grain].Rate += rate * min(1, float64(at-start+grain)/float64(j.ramp+grain))
			}
		}
	}
	return load
}

var schedules = []shape{
	{"a round period", func(s sketch) []trace.Segment { return s.schedule(s.job(s.roundPeriod())) }},
	{"an odd period", func(s sketch) []trace.Segment { return s.schedule(s.job(s.oddPeriod())) }},
	{"several periods", func(s sketch) []trace.Segment {
		return s.schedule(s.job(s.roundPeriod()), s.job(s.times(s.delay, 20, 150)), s.job(day))
	}},
	{"jobs that start together", func(s sketch) []trace.Segment {
		hourly, nightly := s.job(time.Hour), s.job(day)
		nightly.first = hourly.first + 2*time.Hour
		return s.schedule(hourly, nightly)
	}},
	{"skipped runs", func(s sketch) []trace.Segment {
		return s.schedule(s.anyJob().when(func(time.Duration) bool { return s.Float64() > 0.15 }))
	}},
	{"a likely surge", func(s sketch) []trace.Segment {
		chance := s.between(0.15, 0.6)
		return s.schedule(s.job(s.roundPeriod()).when(func(time.Duration) bool { return s.Float64() < chance }))
	}},
	{"a moved schedule", func(s sketch) []trace.Segment {
		j := s.anyJob()
		return s.schedule(j.movedBy(s.times(j.period, 0.05, 0.9), s.later()))
	}},
	{"an ended schedule", func(s sketch) []trace.Segment {
		end := s.later()
		return s.schedule(s.anyJob().when(func(due time.Duration) bool { return due < end }))
	}},
	{"summer time", func(s sketch) []trace.Segment {
		shift, from := time.Duration(2*s.IntN(2)-1)*time.Hour, s.later()
		return s.schedule(s.job(day).movedBy(shift, from), s.job(day).movedBy(shift, from), s.job(day/3).movedBy(shift, from))
	}},
	{"office hours", func(s sketch) []trace.Segment {
		office := s.job(day)
		office.first, office.length, office.height = 9*time.Hour, 8*time.Hour, s.between(2, 6)
		office.ramp *= 4
		return s.schedule(office.when(weekday), s.job(day), s.job(week))
	}},
	{"a job in office hours", func(s sketch) []trace.Segment {
		return s.schedule(s.job(min(time.Hour, s.roundPeriod())).when(func(due time.Duration) bool {
			return weekday(due) && due%day >= 9*time.Hour && due%day < 17*time.Hour
		}))
	}},
	{"waves", func(s sketch) []trace.Segment {
		j := s.job(s.times(s.delay, 5, 60))
		j.length, j.ramp, j.height = j.period/2, j.period/2, s.between(1, 5)
		return s.schedule(j)
	}},
	{"surges at random", func(s sketch) []trace.Segment {
		j := s.anyJob()
		j.change = func(time.Duration) (time.Duration, bool) { return time.Duration(s.Int64N(int64(s.length))), true }
		return s.schedule(j)
	}},
	{"no surges", func(s sketch) []trace.Segment { return s.schedule() }},
}
