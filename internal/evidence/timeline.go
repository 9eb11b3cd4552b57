package evidence

import (
	"time"

	"github.com/tidepool/tidepool/sim"
)

// A Timeline is a stretch of a run, thinned to slots of equal length. Each keeps its peaks.
type Timeline struct {
	From, Step time.Duration
	// Burst is the time over which a slot's PeakRate is measured.
	Burst time.Duration
	Slots []Slot
}

// At returns the slot that holds a time, or nil.
func (t *Timeline) At(at time.Duration) *Slot {
	if i := (at - t.From) / t.Step; at >= t.From && int(i) < len(t.Slots) {
		return &t.Slots[i]
	}
	return nil
}

// A Slot is one step of a [Timeline].
type Slot struct {
	PeakRate float64 // arrivals a second
	// The most at any instant. Workers includes those that are starting.
	Workers, Busy, Queued int
	MeanWorkers, MeanBusy float64
	// Of the tasks that arrived in the slot. The goal's share of them waited no longer than GoalWait.
	Arrivals, Late        int
	GoalWait, LongestWait time.Duration
}

// A CloseUp is the minute around Tidepool's thickest run of late tasks or, if it had none, the busiest minute.
type CloseUp struct {
	*Timeline
	// Moments are the deepest queue of each part of the minute, with the controller's reasons.
	Moments []sim.Snapshot
}
