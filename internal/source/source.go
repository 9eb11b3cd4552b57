// Package source says what a trace was read from. Package trace fills it in, for tuning and for the simulate command.
package source

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/tidepool/tidepool/internal/row"
)

// MaxSpan is the longest time from a trace's first arrival to its last.
const MaxSpan = 20 * 365 * 24 * time.Hour

// A Source is an account of how a trace was read.
type Source struct {
	// Format is such as "native" or "nginx". Several are joined by "+".
	Format  string
	Columns []Column
	Skips   []Skip
	// Step is the length of the intervals whose counts or rates the tasks were drawn from, or 0 if they were not.
	Step time.Duration

	// Recorded is nil unless every input was a recording. It holds the tasks before any scaling, in order.
	// A rejected one has a Duration that was drawn, so leave it out of any fit to measured durations.
	Recorded []row.Task
	// Dropped is how many of those the recorder could not write. Copies of others stand in for them.
	Dropped int
	// Scale is 0 unless the trace's tasks were scaled, by that factor and with Seed.
	Scale float64
	Seed  uint64
}

// An OptionError is a mistake in the options, whatever the input.
type OptionError struct{ Err error }

func (e OptionError) Error() string { return e.Err.Error() }

// A Column is a field of the input, and how it was understood.
type Column struct {
	Name string `json:"name"`
	// Role is what the field was read as, such as "start", "end", "duration", "count" or "rate".
	Role string `json:"role"`
	// Unit is a unit of time such as "ms", or "date", or empty where none applies.
	Unit string `json:"unit,omitempty"`
}

// A Skip counts the rows that were left out for one reason.
type Skip struct {
	Reason string `json:"reason"`
	Rows   int    `json:"rows"`
	// First is the file and line of the first such row.
	First string `json:"first"`
}

// String describes the skipped rows in a phrase.
func (s Skip) String() string {
	if s.Rows == 1 {
		return fmt.Sprintf("1 row: %s (%s)", s.Reason, s.First)
	}
	return fmt.Sprintf("%d rows: %s (the first is %s)", s.Rows, s.Reason, s.First)
}

type memoryKey struct{}

// WithMemory returns a context under which a trace is refused if reading it would take more than so many bytes.
func WithMemory(ctx context.Context, bytes int64) context.Context {
	return context.WithValue(ctx, memoryKey{}, bytes)
}

// Memory returns the bytes that were given to [WithMemory], or else no limit.
func Memory(ctx context.Context) int64 {
	if bytes, ok := ctx.Value(memoryKey{}).(int64); ok {
		return bytes
	}
	return math.MaxInt64
}
