package trace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	text "github.com/tidepool/tidepool/internal/format"
	"github.com/tidepool/tidepool/internal/progress"
	"github.com/tidepool/tidepool/internal/row"
	"github.com/tidepool/tidepool/internal/source"
	"github.com/tidepool/tidepool/sim/trace/internal/rows"
)

// Load reads files, in any of the known formats and compressed or not, and merges them by time into one
// trace of at least one task. The path "-" stands for standard input.
func Load(ctx context.Context, opts Options, paths ...string) (*Trace, error) {
	if err := opts.validate(); err != nil {
		return nil, source.OptionError{Err: err}
	} else if len(paths) == 0 {
		return nil, errors.New("no trace was named")
	}
	l := &loader{ctx: ctx, opts: &opts, arrivals: newRand(opts.Seed, arrivalStream), room: int(min(maxTasks, source.Memory(ctx)/taskBytes))}
	l.service, _ = opts.Service.sampler(newRand(opts.Seed, durationStream)) // it has been checked
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil { // a pipe has no size
			l.total += info.Size()
		}
	}
	for _, path := range paths {
		if err := l.loadFile(path); errors.Is(err, rows.ErrEmpty) && len(paths) > 1 { // as a log is, just after rotation
			l.note("%s is empty", displayName(path))
		} else if at, ok := errors.AsType[*rows.LineError](err); ok {
			return nil, fmt.Errorf("%s:%d: %w", displayName(path), at.Line, at.Err)
		} else if system, ok := errors.AsType[*fs.PathError](err); ok {
			return nil, fmt.Errorf("%s: %w", displayName(path), system.Err)
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", displayName(path), err)
		}
	}
	if err := l.finish(); err != nil {
		return nil, fmt.Errorf("%s: %w", displayName(strings.Join(paths, ", ")), err)
	}
	return &l.trace, nil
}

// A loader gathers the tasks of several inputs, at their own times.
type loader struct {
	ctx      context.Context
	opts     *Options
	arrivals *rand.Rand
	service  func() time.Duration
	drew     bool // service has been used
	room     int  // for tasks, by the limit or by memory

	file        *os.File // being read
	done, total int64    // bytes
	// origin says what the times count from, as they do in the input named originFile.
	origin, originFile string

	trace     Trace // with the tasks that are from neither of these:
	recording []row.Task
	intervals []interval
}

// offsets is the origin of times that are not by the calendar.
const offsets = "offsets"

// taskBytes is the most memory that a task takes while it is read and replayed once.
// It takes twice that in a recording, or from a pipe, whose length is not known.
const taskBytes = 40

// checkRoom returns an error unless the trace can take more tasks.
func (l *loader) checkRoom(more int) error {
	switch n := len(l.trace.Tasks) + len(l.recording) + len(l.intervals) + more; {
	case n > maxTasks:
		return fmt.Errorf("the trace has %w", errTooManyTasks)
	case n > l.room || 2*n > l.room && l.room < maxTasks && (l.recording != nil || l.done > l.total):
		return errors.New("the trace has more tasks than the process's limit on memory can hold: raise that, or read a part with --match or --exclude")
	}
	return nil
}

// Read reads the current file, until the context ends.
func (l *loader) Read(p []byte) (int, error) {
	n, err := l.file.Read(p)
	l.done += int64(n)
	progress.From(l.ctx)(l.done, l.total)
	return n, cmp.Or(l.ctx.Err(), err)
}

func (l *loader) loadFile(path string) (err error) {
	if l.file = os.Stdin; path != "-" {
		if l.file, err = os.Open(path); err != nil {
			return err
		}
		defer l.file.Close() //nolint:errcheck // it is only read
	}
	_, notNumbered := strconv.Atoi(l.opts.TimeColumn)
	in, err := rows.Open(l, rows.Hints{
		IsTime: l.opts.isTimeColumn, IsDuration: l.opts.isDurationColumn, Keep: l.opts.keeps,
		Headerless: notNumbered == nil, Pattern: l.opts.Pattern, Memory: source.Memory(l.ctx),
	})
	if err != nil {
		return err
	}
	p, err := newPlan(l, newInput(in))
	if err != nil {
		return cmp.Or(in.Truncated, err)
	}
	r := &reader{plan: p, path: displayName(path), chart: p.newChart()}
	if p.format.sieve != nil {
		r.sieve = p.format.sieve(p.in)
	}
	tasks, recorded := len(l.trace.Tasks), len(l.recording)
	if err = in.Each(r.row); p.recorded == nil {
		err = cmp.Or(in.Truncated, err)
	} else if in.Truncated != nil {
		l.note(cutShort, r.path)
	}
	if err != nil || r.firstLine == 0 {
		return err
	}
	defer p.describe()
	switch err := r.checkOrigin(); {
	case err != nil:
		return err
	case p.volumes != nil:
		return r.finishChart()
	case p.recorded != nil:
		return r.fillGaps(recorded)
	}
	return r.finishTasks(l.trace.Tasks[tasks:])
}

// checkOrigin refuses to merge inputs whose times may count from different instants.
func (r *reader) checkOrigin() error {
	origin := offsets
	if r.time.unzoned && r.opts.Timezone == nil {
		origin = "dates in no zone (--timezone gives one)"
	} else if r.time.isDate || isEpoch(r.first) {
		origin = "dates"
	}
	if r.origin != "" && r.origin != origin {
		return fmt.Errorf("cannot merge this file, whose times are %s, with %s, whose times are %s", origin, r.originFile, r.origin)
	}
	r.origin, r.originFile = origin, r.path
	return nil
}

// finish merges what has been read into one trace, then cuts and scales it.
func (l *loader) finish() error {
	t := &l.trace
	if err := l.mergeRecording(); err != nil {
		return err
	}
	sortTasks(t.Tasks)
	first, last := time.Duration(math.MaxInt64), time.Duration(math.MinInt64)
	if len(t.Tasks) > 0 {
		first, last = t.Tasks[0].Arrival, t.Tasks[len(t.Tasks)-1].Arrival
	}
	for _, part := range l.intervals {
		if part.tasks > 0 {
			first, last = min(first, part.from), max(last, part.to)
		}
	}
	switch {
	case first > last && len(t.Source.Skips) == 0:
		return errors.New("found no tasks")
	case first > last:
		return fmt.Errorf("found no tasks, having skipped %v", l.commonestSkip())
	case last-first > source.MaxSpan:
		return fmt.Errorf("the trace spans more than the limit of %d years", source.MaxSpan/year)
	}
	if err := l.cutAndScale(first); err != nil {
		return err
	} else if len(t.Tasks) == 0 {
		return fmt.Errorf("no tasks are left: the input spans %v, so check --from, --to and --scale", last-first)
	}
	if l.drew {
		l.note("durations were drawn from %v (seed %d)", l.opts.Service.text(), l.opts.Seed)
	} else if l.opts.hasService() {
		l.note("--service was not used, since the input has durations of its own")
	}
	first = t.Tasks[0].Arrival
	if l.origin != offsets {
		t.Start = time.Unix(0, int64(first)).In(cmp.Or(l.opts.Timezone, time.UTC))
	}
	for i := range t.Tasks {
		t.Tasks[i].Arrival -= first
	}
	for i := range t.Source.Recorded {
		t.Source.Recorded[i].Arrival -= first
	}
	return nil
}

// cutAndScale applies From, To and Scale.
func (l *loader) cutAndScale(first time.Duration) error {
	t, factor := &l.trace, cmp.Or(l.opts.Scale, 1)
	from, to, err := l.opts.window(first, l.origin != offsets)
	if err != nil {
		return err
	}
	lo, _ := slices.BinarySearchFunc(t.Tasks, Task{Arrival: from}, byArrival)
	hi, _ := slices.BinarySearchFunc(t.Tasks, Task{Arrival: max(from, to)}, byArrival)
	if left := len(t.Tasks) - (hi - lo); left > 0 {
		l.note("--from and --to left out %d of %d tasks", left, len(t.Tasks))
	}
	if t.Tasks = t.Tasks[lo:hi]; t.Source.Recorded != nil {
		t.Source.Recorded = t.Source.Recorded[lo:hi]
	}
	if factor != 1 {
		l.note("the traffic was scaled by %g (seed %d)", factor, l.opts.Seed)
		t.Source.Scale, t.Source.Seed = factor, l.opts.Seed
		if err = l.checkRoom(int(min((factor-1)*float64(len(t.Tasks)), maxTasks))); err == nil {
			t.Tasks, err = Scale(t.Tasks, factor, l.opts.Seed)
		}
		if err != nil {
			return fmt.Errorf("--scale: %w", err)
		}
	}
	return l.drawIntervals(from, to, factor)
}

func (l *loader) commonestSkip() source.Skip {
	return slices.MaxFunc(l.trace.Source.Skips, func(a, b source.Skip) int { return a.Rows - b.Rows })
}

func (l *loader) drawDuration() time.Duration {
	l.drew = true
	return l.service()
}

func (l *loader) note(sentence string, args ...any) {
	l.trace.Notes = appendNew(l.trace.Notes, fmt.Sprintf(sentence, args...))
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func displayName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return text.Printable(path)
}
