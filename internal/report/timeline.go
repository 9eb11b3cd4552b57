package report

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"gonum.org/v1/plot/plotter"

	"github.com/tidepool/tidepool/internal/evidence"
)

var errNoChart = errors.New("there is no chart, since nothing is recommended")

func (r Report) overview() chart {
	res, t := r.Found, r.Found.Timeline
	load := timePanel(t, "Load, in tasks a second", 90)
	load.area("busiest "+length(t.Burst), series(t, func(s evidence.Slot) float64 { return s.PeakRate }), faded(ink, 0.3))
	load.line("mean", means(t, func(s evidence.Slot) float64 { return float64(s.Arrivals) / t.Step.Seconds() }), ink, nil)

	pool := timePanel(t, "Workers", 170)
	pool.area("Tidepool, peak", series(t, func(s evidence.Slot) float64 { return float64(s.Workers) }), faded(blue, 0.15))
	pool.area("busy, mean", means(t, func(s evidence.Slot) float64 { return s.MeanBusy }), faded(blue, 0.4))
	pool.line("Tidepool, mean", means(t, func(s evidence.Slot) float64 { return s.MeanWorkers }), blue, nil)
	pool.level(fmt.Sprintf("best fixed size (%d)", res.FixedSize), float64(res.FixedSize), orange, dashed)

	ch := chart{pool, load, r.waitPanel(t, fmt.Sprintf("Time since the first task, in steps of %s", length(t.Step)))}
	ch[2].title += fmt.Sprintf(" (%s within target)", r.share(res.Adaptive.Best.WithinTarget))
	if warmup := res.Model.Warmup.Seconds(); warmup > 0 {
		ch[2].shade("warm-up, not scored", 0, warmup)
	}
	return ch
}

func (r Report) worstMinute() section {
	c := r.Found.CloseUp
	late := 0
	for _, s := range c.Slots {
		late += s.Late
	}
	summary := fmt.Sprintf("Late tasks were thickest in the minute from %s, which had %s.", elapsed(c.From), count(late))
	if r.Found.Adaptive.Best.WithinTarget == 1 {
		summary = fmt.Sprintf("No scored task started late, so this is the busiest minute, from %s.", elapsed(c.From))
	}

	pool := timePanel(c.Timeline, "Workers", 150)
	pool.area("busy", series(c.Timeline, func(s evidence.Slot) float64 { return float64(s.Busy) }), faded(blue, 0.4))
	pool.line("ready or starting", series(c.Timeline, func(s evidence.Slot) float64 { return float64(s.Workers) }), blue, nil)
	queue := timePanel(c.Timeline, "Queue", 70)
	queue.area("tasks waiting", series(c.Timeline, func(s evidence.Slot) float64 { return float64(s.Queued) }), faded(ink, 0.6))
	queue.Y.Max = max(queue.Y.Max, 3) // so that ticks fall on whole tasks
	reasons := &table{Head: []string{"At", "Workers", "Starting", "Waiting", "The controller's reason"}, EndsInProse: true}
	for _, m := range c.Moments {
		reasons.Rows = append(reasons.Rows, row{
			Name:  elapsed(m.Time - c.From),
			Cells: []string{count(m.Workers), count(m.Starting), count(m.Queued), m.Reason.String()},
		})
	}
	return section{Title: "Tidepool's worst minute", PageOnly: true, Parts: []part{
		{Text: summary},
		{Figure: &figure{"Pool size, queue and waits in the worst minute", chart{pool, queue, r.waitPanel(c.Timeline, "Time since "+elapsed(c.From))}}},
		{Table: reasons},
	}}
}

func (r Report) waitPanel(t *evidence.Timeline, axis string) *panel {
	p, target := timePanel(t, "Wait for a worker", 120), r.Found.Goal.TargetWait
	p.area("longest", series(t, func(s evidence.Slot) float64 { return s.LongestWait.Seconds() }), faded(red, 0.25))
	p.area("p"+strings.TrimSuffix(exactPercent(r.Found.Goal.TargetShare), "%"), series(t, func(s evidence.Slot) float64 { return s.GoalWait.Seconds() }), faded(red, 0.8))
	p.level("target ("+length(target)+")", target.Seconds(), ink, dashed)
	p.X.Label.Text, p.Y.Tick.Marker = axis, timeTicks(4)
	return p
}

func timePanel(t *evidence.Timeline, title string, height int) *panel {
	p := newPanel(title, height)
	p.X.Min, p.X.Max = 0, (t.Step * time.Duration(len(t.Slots))).Seconds()
	p.X.Tick.Marker, p.Y.Min = timeTicks(6), 0
	return p
}

// means is series without the last slot, which the trace does not fill.
func means(t *evidence.Timeline, value func(evidence.Slot) float64) plotter.XYs {
	return series(t, value)[:max(1, len(t.Slots)-1)]
}

func series(t *evidence.Timeline, value func(evidence.Slot) float64) plotter.XYs {
	points := make(plotter.XYs, len(t.Slots))
	for i, s := range t.Slots {
		points[i] = plotter.XY{X: (float64(i) + 0.5) * t.Step.Seconds(), Y: value(s)}
	}
	return points
}
