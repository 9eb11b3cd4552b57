package controller

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/tidepool/tidepool/estimator"
)

const (
	// maxWorkers is the highest Max. It is far past what one process can use, and
	// keeps sums of sizes clear of overflow.
	maxWorkers = 1 << 30
	// minInterval is the shortest Interval: timers are not steady below it.
	minInterval = time.Millisecond
)

// ErrInvalidConfig is wrapped by every error that [Config.Validate] returns.
var ErrInvalidConfig = errors.New("tidepool: invalid Config")

// ErrOverload is for a task to wrap in its error when the downstream refused or
// dropped it for having too much to do.
var ErrOverload = errors.New("tidepool: downstream is overloaded")

// A Config states a goal and hard bounds. It serves the pool, the adapters and
// the simulator alike. Only Max is required. It can be read from JSON and YAML, and written to them.
type Config struct {
	// Min is how many workers are always kept, and the lowest that the limit goes. It may be 0.
	Min int
	// Max is the most workers there may be, and so the most tasks at once.
	Max int
	// TargetWait is how long a task may wait for a worker. Zero means 10 ms.
	TargetWait time.Duration
	// TargetShare is the share of tasks, below 1, that should start within
	// TargetWait. Zero means 0.99.
	TargetShare float64
	// Interval is the sampling period. Zero means 100 ms.
	Interval time.Duration

	// InitialLimit is how many tasks run at once until more are seen to get more
	// done. Set it for a downstream that Max could knock over. Zero means Max.
	InitialLimit int
	// NoCeiling keeps the limit at Max, and makes no experiments with a lower one.
	NoCeiling bool
	// ObserveOnly measures and reports decisions without applying them.
	ObserveOnly bool
	// IsOverload says which of the tasks' errors mean that the downstream has too
	// much to do, besides those that wrap [ErrOverload]. It may be nil.
	IsOverload func(error) bool

	// Store, if set, keeps what was learnt across restarts: the schedule, the start delay, the
	// size and the limit. If it cannot be used, that is logged, and the pool starts afresh.
	Store Store

	// Name tells this pool from others in logs, metrics and profiles.
	Name string
	// Logger receives a warning when trouble begins, such as a lowered limit or refused tasks, and a line at info
	// level when it ends; each at most seven times an hour. Each change of decision is at debug level. Nil means [slog.Default].
	Logger *slog.Logger
	// OnDecision, if set, is called with each change of decision. Calls come in order,
	// on another goroutine. If they fall 64 behind, the oldest are left out. A panic is logged.
	OnDecision func(Decision)
}

// WithDefaults returns c with each zero field that has a default set to it.
func (c Config) WithDefaults() Config {
	c.TargetWait = cmp.Or(c.TargetWait, 10*time.Millisecond)
	c.TargetShare = cmp.Or(c.TargetShare, 0.99)
	c.Interval = cmp.Or(c.Interval, 100*time.Millisecond)
	return c
}

// Validate returns an error that names the first field that is wrong.
func (c Config) Validate() error {
	c = c.WithDefaults()
	switch {
	case c.Max < 1 || c.Max > maxWorkers:
		return invalid("Max is %d; set it to the most workers allowed, from 1 to %d", c.Max, maxWorkers)
	case c.Min < 0:
		return invalid("Min is %d; it must be 0 or more", c.Min)
	case c.Min > c.Max:
		return invalid("Min (%d) is above Max (%d)", c.Min, c.Max)
	case c.InitialLimit < 0:
		return invalid("InitialLimit is %d; it must be 0 or more", c.InitialLimit)
	case c.InitialLimit > 0 && c.NoCeiling:
		return invalid("InitialLimit is %d, but NoCeiling keeps the limit at Max; drop one of them", c.InitialLimit)
	case c.TargetWait < 0:
		return invalid("TargetWait is %v; it must be positive", c.TargetWait)
	case !(c.TargetShare > 0 && c.TargetShare < 1): // written this way to catch NaN
		return invalid("TargetShare is %v; it must be between 0 and 1, such as 0.99", c.TargetShare)
	case c.Interval < minInterval:
		return invalid("Interval is %v; it must be at least %v", c.Interval, minInterval)
	}
	return nil
}

// allows returns an error unless next is valid, and may take the place of c in a running pool.
func (c Config) allows(next Config) error {
	switch {
	case next.Name != c.Name:
		return invalid("Name is %q, but a running pool must keep its name, %q", next.Name, c.Name)
	case next.Interval != c.Interval:
		return invalid("Interval is %v, but a running pool must keep its interval, %v", next.Interval, c.Interval)
	case next.Store != nil && c.Store == nil:
		return invalid("Store is set, but it cannot be added to a running pool")
	}
	return next.Validate()
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalidConfig, fmt.Sprintf(format, args...))
}

func (c Config) goal() estimator.Goal {
	return estimator.Goal{
		Min: c.Min, Max: c.Max,
		TargetWait: c.TargetWait, TargetShare: c.TargetShare,
		Interval: c.Interval, InitialLimit: c.InitialLimit, NoCeiling: c.NoCeiling,
	}
}
