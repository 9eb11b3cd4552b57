package schedule

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// Describe gives each pattern that is expected in the coming week in one line, the most frequent first.
func (l *Learner) Describe(zone *time.Location) string {
	if l.described { // it takes a walk through a week, and is asked for far more often than it changes
		return l.description
	}
	patterns := make([]*pattern, len(l.patterns))
	for i := range patterns {
		patterns[i] = &l.patterns[i]
	}
	slices.SortFunc(patterns, func(a, b *pattern) int { return cmp.Or(cmp.Compare(a.period, b.period), cmp.Compare(a.due, b.due)) })
	var lines []string
	for _, p := range patterns {
		if line := p.describe(zone, l.leastChance()); line != "" {
			lines = append(lines, line)
		}
	}
	l.description, l.described = strings.Join(lines, "\n"), true
	return l.description
}

func (p *pattern) describe(zone *time.Location, leastChance float64) string {
	var next float64
	var due, expected [7]int // by weekday
	for at := p.due; at < p.due+week; at += p.period * math.Ceil(slotSeconds/p.period) {
		weekday := Time(at).In(zone).Weekday()
		due[weekday]++
		if p.chance(at-p.origin) >= leastChance {
			next = cmp.Or(next, at)
			expected[weekday]++
		}
	}
	if next == 0 {
		return ""
	}
	var restDays []string
	var hours, days string
	for i := range due {
		switch weekday := time.Weekday(i+1) % 7; expected[weekday] {
		case due[weekday]:
		case 0:
			restDays = append(restDays, weekday.String()[:3])
			days = " except " + strings.Join(restDays, ", ")
		default:
			hours = " for part of the day"
		}
	}
	return fmt.Sprintf("%s%s%s: about %.0f more busy workers, %.0f%% likely; next on %s",
		Every(p.period), hours, days, p.usual.Height, 100*p.rate(), Time(next).In(zone).Format("Mon 2 Jan 15:04:05 MST"))
}

// Time turns seconds since 1970 into a time.
func Time(seconds float64) time.Time { return time.UnixMilli(int64(1000 * seconds)) }

// Seconds is the inverse of [Time].
func Seconds(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }

// Every words a period, as in "every 1h30m".
func Every(period float64) string {
	switch period {
	case day:
		return "every day"
	case week:
		return "every week"
	}
	unit := time.Second
	if period < minute {
		unit = 10 * time.Millisecond
	}
	text := time.Duration(period * float64(time.Second)).Round(unit).String()
	return "every " + strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(text)
}
