package report

import (
	"fmt"
	"slices"

	"github.com/tidepool/tidepool/internal/evidence"
	"github.com/tidepool/tidepool/internal/format"
)

// extrapolated follows the name of a run that went past what a recording observed.
const extrapolated = " †"

func (r Report) comparison() section {
	res := r.Found
	t := &table{Head: []string{"Policy", "Within target", "p99 wait", "Mean workers", "Worker-seconds", "Starts", "Peak"}}
	if r.Price > 0 {
		t.Head = append(t.Head, "Cost")
	}
	scores := slices.Concat([]*evidence.Score{res.Fixed.Best}, res.Rivals, []*evidence.Score{res.Adaptive.Best})
	if res.Current != nil {
		scores = slices.Insert(scores, 0, res.Current)
	}
	var cheaper string
	for _, s := range scores {
		row := r.row(s, length(s.WaitP99), format.Amount(r.meanWorkers(s)), format.Amount(s.WorkerSeconds), count(s.WorkerStarts), count(s.PeakWorkers))
		if r.Price > 0 {
			row.Cells = append(row.Cells, money(r.Cost(s.WorkerSeconds)))
		}
		t.Rows = append(t.Rows, row)
	}
	cheapest := res.Recommended
	for _, s := range res.Rivals {
		if s.Meets && s.TrafficSeconds < min(cheapest.TrafficSeconds, (1-evidence.WorthChanging)*res.Recommended.TrafficSeconds) {
			cheapest = s
			cheaper = fmt.Sprintf("Tuned so, %s meets the goal for %s than the recommendation.", s.Rival.Name(), costAgainst(s, res.Recommended))
		}
	}
	return section{Title: "The whole trace, under each policy", Parts: []part{
		{Table: t},
		{Aside: r.footnotes(scores)},
		{Text: "The fixed size and the rivals have hindsight: each has its cheapest setting for this very trace. " + cheaper},
	}}
}

// Cost returns the price of so much worker time.
func (r Report) Cost(workerSeconds float64) float64 { return r.Price * workerSeconds / 3600 }

func (r Report) meanWorkers(s *evidence.Score) float64 {
	return s.WorkerSeconds / (s.End - r.Found.Model.Warmup).Seconds()
}

// row begins with a run's name and its share within target.
func (r Report) row(s *evidence.Score, cells ...string) row {
	res := r.Found
	name, knobs := r.describe(s.Setting)
	switch {
	case s.IsCurrent:
		name, knobs = "Current", name+", "+knobs
	case name == "fixed":
		name = "Best fixed"
	}
	if res.Extrapolated(s) {
		name += extrapolated
	}
	return row{
		Name: name, Detail: knobs,
		Cells:  append([]string{r.share(s.WithinTarget)}, cells...),
		Chosen: s == res.Recommended && s.Meets, Misses: !s.Meets,
	}
}

func (r Report) footnotes(scores []*evidence.Score) string {
	var notes string
	if slices.ContainsFunc(scores, func(s *evidence.Score) bool { return !s.Meets }) {
		notes += missMark + " misses the goal. "
	}
	if slices.ContainsFunc(scores, r.Found.Extrapolated) {
		notes += fmt.Sprintf("† is extrapolated: it runs more at once than the %d that were ever observed.", r.Found.Recording.Peak)
	}
	return notes
}

func (r Report) holdOut() section {
	res := r.Found
	t := &table{Head: []string{"Within target", "Choosing half", "Held-out half"}}
	add := func(s *evidence.Score, name string) {
		_, knobs := r.describe(s.Setting)
		t.Rows = append(t.Rows, row{
			Name: name, Detail: knobs, Chosen: s == res.Recommended && s.Meets,
			Cells: []string{r.share(s.Choosing), withInterval(s.HeldOut, r.share)},
		})
	}
	if res.Current != nil {
		add(res.Current, "Current")
	}
	var corrected string
	for i, search := range []evidence.Search{res.Fixed, res.Adaptive} {
		name := []string{"Fixed", "Tidepool"}[i]
		if search.First != nil {
			add(search.First, name)
		}
		if search.Best != search.First {
			add(search.Best, name+", in hindsight")
			corrected = "A setting found in hindsight has seen both halves, so only the other rows are a fair test."
		}
	}
	return section{Title: "Chosen on one half, tested on the other", Parts: []part{
		{Text: fmt.Sprintf("The trace was cut into %d blocks, dealt at random into two halves. The intervals come from resampling whole blocks. %s", res.Blocks, corrected)},
		{Table: t},
	}}
}

func (r Report) stress() section {
	t := &table{Head: []string{"", "Within target", "Longest wait", "Peak workers"}}
	var all []*evidence.Score
	for _, stress := range r.Found.Stresses {
		t.Rows = append(t.Rows, row{Name: describeTrouble(stress)})
		for _, s := range stress.Scores {
			row := r.row(s, length(s.WaitMax), count(s.PeakWorkers))
			row.Detail = ""
			t.Rows, all = append(t.Rows, row), append(all, s)
		}
	}
	return section{Title: "On a worse day", Parts: []part{
		{Text: "The trace again, with one thing made worse and the settings unchanged."},
		{Table: t},
		{Aside: r.footnotes(all)},
	}}
}

func describeTrouble(s evidence.Stress) string {
	switch s.Trouble {
	case evidence.Traffic:
		return "Double the traffic"
	case evidence.Stall:
		return fmt.Sprintf("A stall of %s at the busiest time", length(s.Length))
	case evidence.SlowTasks:
		return fmt.Sprintf("A downstream %s slower", percent(evidence.SlowerTasks-1))
	case evidence.Restart:
		return fmt.Sprintf("A restart at the busiest time: the first %s, with nothing learnt", length(s.Length))
	default:
		return fmt.Sprintf("Workers that take %s to start", length(s.Length))
	}
}
