package trace

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"time"
)

var (
	// sumLabel matches the name of a series that adds up the others.
	sumLabel = regexp.MustCompile(`(?i)"(_?totals?|grand total|aggregated?|all|overall|sum|\*)"`)
	// counterMetric matches Prometheus's counters. Functions such as rate drop the name, and recording rules have colons in theirs.
	counterMetric = regexp.MustCompile(`"__name__":\s*"[^:"]+[._](total|count|bucket)"`)
	counterName   = regexp.MustCompile(`total|cum|counter|sofar|running|secondscount`)
)

// findSums returns the series that add up the others: by their labels, or else by their values.
func (c *chart) findSums(series [][]interval) (sums []int) {
	all, ofSums, ofParts := map[time.Duration]float64{}, 0.0, 0.0
	for i, intervals := range series {
		for _, part := range intervals {
			all[part.to] += part.tasks
		}
		if sumLabel.MatchString(c.series[i].labels) {
			sums, ofSums = append(sums, i), ofSums+tasksIn(intervals)
		} else {
			ofParts += tasksIn(intervals)
		}
	}
	// A series that is merely called "all" is smaller than the rest together, and a lone total has no parts.
	if ofParts > 0 && ofSums >= 0.9*ofParts {
		return sums
	}
	const fewestChanges = 4 // to rule out chance
	sums = nil
	for i, intervals := range series {
		changes := len(slices.CompactFunc(slices.Clone(intervals), func(a, b interval) bool { return a.tasks == b.tasks })) - 1
		if changes >= fewestChanges && !slices.ContainsFunc(intervals, func(part interval) bool { return math.Abs(all[part.to]-2*part.tasks) > part.tasks/1e4 }) {
			sums = append(sums, i)
		}
	}
	if len(sums) > 1 { // two replicas share the load evenly
		return nil
	}
	return sums
}

// findRunningTotal decides whether a volume is one: whole numbers that seldom fall. A load that is being
// ramped up does the same, so it also takes a telling name, or uneven rises that are tiny beside the first value.
func (r *reader) findRunningTotal(v *volume) error {
	const fewRises, manyRises, tiny = 5, 20, 100
	// A reset is a fall by half or more. Ordinary counts are full of smaller falls, so those dips weigh more.
	var rises, resets, dips int
	possible, isCounter, isFarAlong, isHigh := v.per == 0 || r.format.rate != "", false, false, false
	for _, s := range r.chart.series {
		if s.volume != v || len(s.points) == 0 {
			continue
		}
		least, most := s.rises()
		isCounter = isCounter || counterMetric.MatchString(s.labels)
		isFarAlong = isFarAlong || s.points[0].amount > tiny*most && most >= 1.5*least
		isHigh = isHigh || most > 0 && s.points[0].amount >= 10*most
		for i, p := range s.points[1:] {
			switch before := s.points[i]; {
			case p.at == before.at && p != before || p.amount != math.Trunc(p.amount):
				possible = false
			case p.amount > before.amount:
				rises++
			case p.amount < before.amount && p.amount <= before.amount/2:
				resets++
			case p.amount < before.amount:
				dips++
			}
		}
	}
	isNamed := counterName.MatchString(v.key)
	seldomFalls := possible && rises >= max(fewRises, fewRises*resets+manyRises*dips)
	switch {
	case r.opts.Cumulative == "no":
	case r.opts.Cumulative == "yes":
		v.role = runningTotal
	case isCounter, seldomFalls && isFarAlong, possible && isNamed && rises >= max(1, 2*resets+fewRises*dips):
		v.role = runningTotal
		r.note("%q was taken for a running total, and its differences for the counts; if it is not, pass --cumulative no", v.name)
	case seldomFalls, possible && resets+dips == 0 && (rises >= 3 || rises > 0 && isHigh):
		return fmt.Errorf("%q seldom or never falls, so it may be a running total or a growing load: pass --cumulative yes or --cumulative no", v.name)
	}
	return nil
}

// rises returns the smallest and the largest rise from one point to the next.
func (s *series) rises() (least, most float64) {
	least = math.Inf(1)
	for i := 1; i < len(s.points); i++ {
		if rise := s.points[i].amount - s.points[i-1].amount; rise > 0 {
			least, most = min(least, rise), max(most, rise)
		}
	}
	return least, most
}

// differences returns the intervals of a running total. Its first value may count if it is about one interval's worth.
func (s *series) differences(step time.Duration, firstMayCount bool) (list []interval) {
	for i := len(s.points) - 2; i > 0; i-- { // a zero from which it carries on is a failed scrape
		if s.points[i].amount == 0 && s.points[i-1].amount > 0 && s.points[i+1].amount >= s.points[i-1].amount {
			s.points = slices.Delete(s.points, i, i+1)
		}
	}
	if p := s.points; firstMayCount && len(p) > 1 && p[0].amount <= 1.5*(p[1].amount-p[0].amount) {
		list = append(list, interval{p[0].at - step, p[0].at, p[0].amount})
	}
	_, most := s.rises()
	for i := 1; i < len(s.points); i++ {
		if before, p := s.points[i-1], s.points[i]; p.amount >= before.amount {
			list = append(list, interval{before.at, p.at, p.amount - before.amount})
		} else if p.amount <= 10*most { // a reset, and not a sum that has lost one of its parts
			list = append(list, interval{before.at, p.at, p.amount})
		}
	}
	return list
}

// looksCounted tells increase() from rate(). Its values are whole tasks, or those times a factor of up to 2,
// so none are a fraction of a task apart.
func (s *series) looksCounted() bool {
	const jitter, many = 0.05, 5
	amounts := make([]float64, len(s.points))
	for i, p := range s.points {
		amounts[i] = p.amount
	}
	gaps := slices.DeleteFunc(sortedGaps(distinct(amounts)), func(gap float64) bool { return gap < jitter })
	areWhole := len(gaps) >= 2*many && !slices.ContainsFunc(gaps, func(gap float64) bool { return gap != math.Trunc(gap) })
	return areWhole || len(gaps) >= many && gaps[0] >= 1-jitter && gaps[many-1] <= 2+jitter
}
