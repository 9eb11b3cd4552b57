package controller_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/window"
)

var monday = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)

// A deployed pool has a file for its state, and a log.
type deployed struct {
	*controller.Controller
	now time.Time
	log bytes.Buffer
}

func deploy(t *testing.T, name, path string, at time.Time) *deployed {
	t.Helper()
	return deployWith(t, name, controller.File(path), at)
}

func deployWith(t *testing.T, name string, store controller.Store, at time.Time) *deployed {
	t.Helper()
	d := &deployed{now: at}
	cfg := controller.Config{
		Max: 1000, TargetWait: time.Second, Interval: 30 * time.Second, ObserveOnly: true,
		Name: name, Store: store, Logger: slog.New(slog.NewTextHandler(&d.log, nil)),
	}
	var err error
	d.Controller, err = controller.New(cfg, new(scripted), window.Clock{Origin: at})
	require.NoError(t, err)
	return d
}

// serve passes time in which 10 workers are busy, and 100 in the first three minutes of each hour. They take two minutes to start.
func (d *deployed) serve(span time.Duration) (last controller.Decision) {
	for end := d.now.Add(span); d.now.Before(end); {
		busy := 10
		if d.now.Minute() < 3 {
			busy = 100
		}
		d.now = d.now.Add(30 * time.Second)
		last = d.StepSample(&window.Sample{
			End: d.now, Length: 30 * time.Second, BusyTime: time.Duration(busy) * 30 * time.Second,
			Arrivals: int64(busy) * 30, Completions: int64(busy) * 30, PeakBusy: busy, PeakDemand: busy,
			Starts: window.Timings{Count: 1, Total: 2 * time.Minute}, State: window.State{Busy: busy, Workers: busy},
		})
	}
	return last
}

// saved returns a file of the pool "api", which has served until a minute into a surge.
func saved(t *testing.T) (path string, at time.Time) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "api.state")
	d := deploy(t, "api", path, monday)
	d.serve(8*time.Hour + time.Minute)
	require.NoError(t, d.Save())
	require.Empty(t, d.log.String(), "a first start is no cause for a warning")
	return path, d.now
}

func TestADeployAtPeakStartsWarm(t *testing.T) {
	path, at := saved(t)
	d := deploy(t, "api", path, at.Add(30*time.Second))
	assert.GreaterOrEqual(t, d.Size().Suggested, 100)
	assert.Contains(t, d.Stats().Reason.String(), "from before the restart")
	assert.Less(t, d.serve(30*time.Minute).SuggestedNumberOfWorkerThreads, 30)
	assert.Contains(t, d.Stats().Schedule, "every 1h: about 90 more busy workers")
	assert.Empty(t, d.log.String())
}

func TestTheScheduleOutlastsTheSize(t *testing.T) {
	path, at := saved(t)
	d := deploy(t, "api", path, at.Add(50*time.Hour+50*time.Minute))
	assert.Zero(t, d.Size().Suggested)
	decision := d.serve(7 * time.Minute)
	assert.GreaterOrEqual(t, decision.SuggestedNumberOfWorkerThreads, 100)
	assert.Regexp(t, `expecting a demand of 100 from 11:00:00 UTC, as every 1h \(9\d% likely\)`, decision.Reason.String())
}

func TestEveryReleasedFormatStillOpens(t *testing.T) {
	d := deploy(t, "api", filepath.Join("testdata", "version1.state"), monday.Add(8*time.Hour+2*time.Minute))
	assert.Empty(t, d.log.String())
	assert.GreaterOrEqual(t, d.Size().Suggested, 100)
	d.serve(time.Minute)
	assert.Regexp(t, `^every 1h: about 90 more busy workers, 9\d% likely; next on Mon 2 Mar 09:00:00 UTC$`, d.Stats().Schedule)
}

func TestAFileThatCannotBeUsedIsReported(t *testing.T) {
	replace := func(old, with string) func(string) string {
		return func(text string) string { return strings.Replace(text, old, with, 1) }
	}
	for name, c := range map[string]struct {
		edit      func(string) string
		pool      string
		later     time.Duration
		complaint string
		kept      bool
	}{
		"cut short":       {edit: func(text string) string { return text[:len(text)/2] }, complaint: "damaged"},
		"cut in its name": {edit: func(text string) string { return text[:5] }, complaint: "damaged"},
		"a changed digit": {edit: replace(`"period":3600`, `"period":3601`), complaint: "damaged"},
		"zeros":           {edit: func(text string) string { return strings.Repeat("\x00", len(text)) }, complaint: "damaged"},
		"old":             {later: 36 * 24 * time.Hour, complaint: "stale"},
		"from the future": {later: -48 * time.Hour, complaint: "stale"},
		"another pool's":  {pool: "-batch", complaint: `belongs to the pool \"api\"`, kept: true},
		"a later version": {edit: replace("state 1", "state 2"), complaint: "version 2", kept: true},
		"something else":  {edit: func(string) string { return "listen: 8080\n" }, complaint: "not a state", kept: true},
	} {
		t.Run(name, func(t *testing.T) {
			path, at := saved(t)
			if c.edit != nil {
				require.NoError(t, os.WriteFile(path, []byte(c.edit(read(t, path))), 0o600))
			}
			before := read(t, path)
			d := deploy(t, "api"+c.pool, path, at.Add(c.later))
			assert.Contains(t, d.log.String(), c.complaint)
			assert.Contains(t, d.log.String(), "api.state")
			assert.Zero(t, d.Size().Suggested)
			assert.Empty(t, d.Stats().Schedule)

			d.serve(time.Minute)
			assert.Equal(t, c.kept, d.Save() != nil)
			assert.Equal(t, c.kept, read(t, path) == before)
		})
	}
}

func TestAMissingDirectoryIsReportedAtTheStart(t *testing.T) {
	assert.Contains(t, deploy(t, "api", filepath.Join(t.TempDir(), "missing", "api.state"), monday).log.String(), "cannot write")
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

// A lateStore fails to load at first.
type lateStore struct {
	controller.Store
	failed bool
}

func (s *lateStore) Load() ([]byte, error) {
	if !s.failed {
		s.failed = true
		return nil, errors.New("timed out")
	}
	return s.Store.Load()
}

func TestAStoreThatFailsAtFirstIsReadLaterAndNotOverwritten(t *testing.T) {
	path, at := saved(t)
	d := deployWith(t, "api", &lateStore{Store: controller.File(path)}, at)
	assert.Contains(t, d.log.String(), "timed out")
	for range 2 {
		d.serve(5 * time.Minute)
		require.NoError(t, d.Save())
	}
	assert.Contains(t, d.Stats().Schedule, "every 1h")
	assert.Contains(t, read(t, path), `"period":3600`)
}

// A brokenStore counts the attempts to save.
type brokenStore struct{ attempts chan struct{} }

func (brokenStore) Load() ([]byte, error) { return nil, nil }

func (s brokenStore) Save([]byte) error {
	s.attempts <- struct{}{}
	panic("the disk is full")
}

func TestALiveControllerSavesNowAndThenAndAtTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		store := brokenStore{make(chan struct{}, 10)}
		c, err := controller.New(controller.Config{Max: 10, Store: store, Logger: slog.New(slog.NewTextHandler(&log, nil))}, new(scripted), window.RealTime())
		require.NoError(t, err)
		stop := c.Start()
		time.Sleep(11 * time.Minute)
		stop()
		assert.Len(t, store.attempts, 3)
		assert.Equal(t, 1, strings.Count(log.String(), "the disk is full"))
	})
}

func ExampleFile() {
	cfg := controller.Config{Max: 200}
	cfg.Store = controller.File("/var/lib/myapp/pool.state")

	fmt.Println(cfg.Validate())
	// Output: <nil>
}
