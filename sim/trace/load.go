package trace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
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
	}
	if len(paths) == 0 {
		return nil, errors.New("no trace was named")
	}
	l := &loader{opts: &opts, meter: newMeter(ctx, paths), arrivals: newRand(opts.Seed, arrivalStream)}
	if opts.hasService() {
		var err error
		if l.service, err = opts.Service.sampler(newRand(opts.Seed, durationStream)); err != nil {
			return nil, fmt.Errorf("--service: %w", err)
		}
	}
	for _, path := range paths {
		err := l.loadFile(path)
		if errors.Is(err, rows.ErrEmpty) && len(paths) > 1 { // as a log is, just after rotation
			l.note("%s is empty", displayName(path))
		} else if err != nil {
			return nil, locate(displayName(path), err)
		}
	}
	if err := l.finish(); err != nil {
		name := displayName(paths[0])
		if len(paths) > 1 {
			name += " and " + strconv.Itoa(len(paths)-1) + " more"
		}
		return nil, locate(name, err)
	}
	return &l.trace, nil
}

// A loader gathers the tasks of several inputs, at their own times.
type loader struct {
	opts      *Options
	meter     *meter
	arrivals  *rand.Rand
	service   func() time.Duration
	drew      bool // service has been used
	trace     Trace
	intervals []interval
	formats   []string
	// recording holds the tasks that are from recordings. The others go straight into trace.
	recording []row.Task
	// origins holds the name of an input for each kind of time that has been seen.
	origins [originKinds]string
}

// What an input's times count from.
const (
	fromOffset = iota
	fromEpoch
	fromUnknownZone
	originKinds
)

func (l *loader) loadFile(path string) error {
	if path == "-" {
		return l.load(displayName(path), os.Stdin)
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(l.load(displayName(path), f), f.Close())
}

func (l *loader) load(name string, stream io.Reader) error {
	_, notNumbered := strconv.Atoi(l.opts.TimeColumn)
	l.meter.r = stream
	in, err := rows.Open(l.meter, rows.Hints{
		IsTime: l.opts.isTimeColumn, IsDuration: l.opts.isDurationColumn,
		Headerless: notNumbered == nil, Pattern: l.opts.Pattern, Keep: l.opts.filter(),
	})
	if err != nil {
		return err
	}
	p, err := newPlan(l, newInput(in))
	if err != nil {
		return cmp.Or(in.Truncated(), err)
	}
	r := &reader{plan: p, path: name, chart: p.newChart()}
	if p.format.sieve != nil {
		r.sieve = p.format.sieve(p.in)
	}
	tasks, recorded := len(l.trace.Tasks), len(l.recording)
	if err = in.Each(r.row); p.recorded == nil {
		err = cmp.Or(in.Truncated(), err)
	} else if in.Truncated() != nil {
		l.note(cutShort, name)
	}
	if err = cmp.Or(err, r.checkMostWereRead(len(l.trace.Tasks)-tasks)); err != nil || r.firstLine == 0 {
		return err
	}
	l.formats, l.origins[r.origin()] = appendNew(l.formats, p.name()), name
	defer p.describe()
	switch {
	case p.volumes != nil:
		return r.finishChart()
	case p.recorded != nil:
		return r.fillGaps(recorded)
	}
	return r.finishTasks(l.trace.Tasks[tasks:])
}

func (r *reader) origin() int {
	switch dates := r.time.dates; {
	case dates != nil && dates.Unzoned && dates.Zone == nil:
		return fromUnknownZone
	case dates != nil || isEpoch(r.first):
		return fromEpoch
	}
	return fromOffset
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

// locate begins an error with the file and, if it has one, the line.
func locate(name string, err error) error {
	if at, ok := errors.AsType[*rows.LineError](err); ok {
		return fmt.Errorf("%s:%d: %w", name, at.Line, at.Err)
	}
	if system, ok := errors.AsType[*fs.PathError](err); ok {
		err = system.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}

// A meter counts the bytes read from each input in turn, and stops the reading when its context ends.
type meter struct {
	ctx         context.Context
	r           io.Reader
	report      progress.Func
	done, total int64 // total is 0 if some input is a stream
}

func newMeter(ctx context.Context, paths []string) *meter {
	m := &meter{ctx: ctx, report: progress.From(ctx)}
	for _, path := range paths {
		info, err := os.Stat(path)
		if path == "-" || err != nil || !info.Mode().IsRegular() {
			m.total = 0
			break
		}
		m.total += info.Size()
	}
	return m
}

func (m *meter) Read(p []byte) (int, error) {
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := m.r.Read(p)
	m.done += int64(n)
	m.report(m.done, m.total)
	return n, err
}
