package report_test

import (
	"bytes"
	"encoding/xml"
	"go/format"
	"html"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/report"
	"github.com/tidepool/tidepool/internal/row"
	"github.com/tidepool/tidepool/internal/tracetest"
	"github.com/tidepool/tidepool/internal/workload"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/baseline"
	"github.com/tidepool/tidepool/sim/trace"
	"github.com/tidepool/tidepool/sim/tune"
)

func tuned(t *testing.T, tr *trace.Trace, most int, current baseline.Rival) report.Report {
	t.Helper()
	result, err := tune.Tune(t.Context(), tr, tune.Options{
		Config:  controller.Config{Min: 1, Max: most, TargetWait: 300 * time.Millisecond, Interval: time.Second},
		Model:   sim.Model{StartDelay: 200 * time.Millisecond, Seed: 1},
		Current: current,
	})
	require.NoError(t, err)
	return report.Report{Found: result.Evidence}
}

func day(t *testing.T) *trace.Trace {
	t.Helper()
	return tracetest.Generate(t, workload.Daily(1, 30, 8*time.Minute), time.Second, 1)
}

// render returns the text, with each paragraph on one line, and the page.
func render(t require.TestingT, r report.Report) (text, page string) {
	var textOut, pageOut strings.Builder
	require.NoError(t, r.WriteText(&textOut))
	require.NoError(t, r.WriteHTML(&pageOut))
	text, page = strings.Join(strings.Fields(textOut.String()), " "), pageOut.String()
	for _, wrong := range []string{"NaN", "Inf", "%!", "ZgotmplZ"} {
		assert.NotContains(t, text, wrong)
		assert.NotContains(t, page, wrong)
	}
	return text, page
}

func TestEachVerdictIsASentence(t *testing.T) {
	level := tracetest.Metronome()
	for sentence, r := range map[string]report.Report{
		`^Use Tidepool: [\d.]+% of tasks start within 300 ms, for \d\d% less worker time than the best fixed size\.$`: tuned(t, day(t), 0, nil),
		`^A fixed size is as good: with 10 workers, 100% of tasks start within 300 ms\.$`:                             tuned(t, level, 0, nil),
		`^A fixed size is as good: .*, for 50% less worker time than today\.$`:                                        tuned(t, level, 0, &baseline.Fixed{Size: 20}),
		`^A fixed size is as good: .*, up from 1\.\d\d% today, for the same worker time\.$`:                           tuned(t, level, 0, &baseline.Fixed{Size: 9}),
		`^Keep what you have: 100% of tasks start within 300 ms, `:                                                    tuned(t, level, 0, &baseline.Fixed{Size: 10}),
		`^The goal cannot be met, because it takes 10 workers and Max is 8\.$`:                                        tuned(t, level, 8, nil),
		`^Not enough data: .* the trace has 0\.$`:                                                                     tuned(t, &trace.Trace{}, 0, nil),
	} {
		assert.Regexp(t, sentence, r.Verdict())
		text, page := render(t, r)
		assert.True(t, strings.HasPrefix(text, r.Verdict()))
		assert.Contains(t, page, r.Verdict()+"</h1>")
	}
}

func TestARecordingGetsEverySectionInOrder(t *testing.T) {
	r := tuned(t, tracetest.Record(t, day(t), 24, sim.Conditions{Alpha: 0.03}), 128, &baseline.Fixed{Size: 24})
	r.Price, r.TuneCommand = 3600, "simulate tune day.csv"
	text, page := render(t, r)
	rest := page
	for _, next := range []string{
		"<h1", "controller.Config{", "<svg", "pool.NewResourcePool", "This is extrapolated", "under each policy", "Cost", "worse day", "A restart",
		"worst minute", "Cost against", "tested on the other", "Throughput against concurrency", "never observed", "Simulated against observed", "Assumptions", "so it counts once", "seed 1", r.TuneCommand,
	} {
		var found bool
		_, rest, found = strings.Cut(rest, next)
		require.True(t, found, next)
	}
	assert.Contains(t, text, "† is extrapolated: it runs more at once than the 24")
	assert.InEpsilon(t, 7, r.Cost(7), 1e-9)
	assert.Less(t, len(page), 1<<20)

	t.Run("the Config is as gofmt would leave it", func(t *testing.T) {
		code := "package p\n\nvar cfg = " + r.Config() + "\n"
		formatted, err := format.Source([]byte(code))
		require.NoError(t, err)
		assert.Equal(t, string(formatted), code)
		assert.Contains(t, code, "TargetWait:  300 * time.Millisecond,")
	})
	t.Run("the chart is a file of XML", func(t *testing.T) {
		var chart bytes.Buffer
		require.NoError(t, r.WriteChart(&chart))
		var root struct{ XMLName xml.Name }
		require.NoError(t, xml.Unmarshal(chart.Bytes(), &root))
		assert.Equal(t, xml.Name{Space: "http://www.w3.org/2000/svg", Local: "svg"}, root.XMLName)
	})
}

func TestAFixedSizeComesWithWhatItGivesUp(t *testing.T) {
	text, _ := render(t, tuned(t, tracetest.Metronome(), 0, nil))
	assert.Regexp(t, `The recommendation does not carry growth: at double the traffic 0\.\d\d% of tasks start in time, against [\d.]+% with Tidepool\.`, text)
}

func TestGoroutinesGetNoPercentage(t *testing.T) {
	result, err := tune.Tune(t.Context(), tracetest.Metronome(), tune.Options{Config: controller.Config{Interval: time.Second}, Current: &baseline.Fixed{Size: 20}})
	require.NoError(t, err)
	text, _ := render(t, report.Report{Found: result.Evidence})
	assert.Regexp(t, `^Resizing saves nothing here, .* Any limit of 10 or more meets the goal\.`, text)
	assert.NotContains(t, text, "worker time")
}

func TestWhatTheEvidenceLacksIsSaid(t *testing.T) {
	queued := tracetest.Metronome()
	for i := range queued.Tasks { // five at once are served, of the ten that it takes
		queued.Tasks[i].Duration += time.Duration(i/5) * 500 * time.Millisecond
	}
	text, _ := render(t, tuned(t, queued, 0, nil))
	assert.Regexp(t, `^The recorded durations hide a queue: only about 5 tasks .* about 10 workers would meet the goal`, text)
	assert.NotContains(t, text, "Config")

	small := tracetest.Record(t, tracetest.Metronome(), 4, sim.Conditions{})
	small.Source.Dropped = 7
	r := tuned(t, small, 0, nil)
	assert.Contains(t, r.Verdict(), "only if the downstream can take that many at once: it was never seen with more than 4.")
	assert.Contains(t, r.Config(), " 10,\n\tTargetWait", "Max has no room on top")
	assert.Contains(t, strings.Join(r.Warnings(), ""), "dropped 7 rows")

	r.Found.Adaptive.Best.Schedule = "every hour at :00"
	text, _ = render(t, r)
	assert.Contains(t, text, "ready before it: - every hour at :00")
}

func TestNamesStayText(t *testing.T) {
	const markup = `</title><b class="x">R&D</b>`
	r := tuned(t, &trace.Trace{}, 0, nil)
	r.Name, r.Notes, r.TuneCommand = markup+"\x1b[2J", []string{markup + "\x1b[2J"}, markup
	text, page := render(t, r)
	assert.NotContains(t, page, "<b ")
	assert.Equal(t, 4, strings.Count(html.UnescapeString(page), markup), "in the title, the header, the note and the command")
	assert.Equal(t, 3, strings.Count(text, markup))
	assert.NotContains(t, text+page, "\x1b")
	assert.Error(t, r.WriteChart(io.Discard))
}

func TestOddTracesGiveASoundReport(t *testing.T) {
	scales := rapid.SampledFrom([]time.Duration{0, 1, time.Microsecond, 30 * time.Millisecond, time.Second, time.Minute})
	for seed := range 12 { // far fewer than rapid.Check would take, since each is a whole search
		c := rapid.Custom(func(t *rapid.T) (c oddCase) {
			gap, duration := scales.Filter(func(d time.Duration) bool { return d > time.Millisecond }).Draw(t, "gap"), scales.Draw(t, "duration")
			recorded, at := rapid.Bool().Draw(t, "recorded"), time.Duration(0)
			for range 150 {
				task := trace.Task{Arrival: at, Duration: duration * time.Duration(rapid.IntRange(0, 3).Draw(t, "times"))}
				c.trace.Tasks = append(c.trace.Tasks, task)
				at += gap * time.Duration(rapid.IntRange(0, 50).Draw(t, "gaps"))
				if recorded {
					c.trace.Source.Recorded = append(c.trace.Source.Recorded, row.Task{Arrival: task.Arrival, Duration: task.Duration, Wait: scales.Draw(t, "wait"), Concurrency: rapid.Int32Range(0, 9).Draw(t, "among")})
				}
			}
			c.opts.Config = controller.Config{Max: rapid.IntRange(0, 2).Draw(t, "max"), TargetShare: 0.9, Interval: gap * 10}
			c.opts.Model = sim.Model{StartDelay: scales.Draw(t, "delay"), QueueLimit: rapid.IntRange(0, 1).Draw(t, "queue")}
			return c
		}).Example(seed)
		result, err := tune.Tune(t.Context(), &c.trace, c.opts)
		require.NoError(t, err, "seed %d", seed)
		render(t, report.Report{Found: result.Evidence, Price: 1})
	}
}

type oddCase struct {
	trace trace.Trace
	opts  tune.Options
}

func TestOneLongLastTaskDoesNotCountAgainstAFixedSize(t *testing.T) {
	level := tracetest.Metronome()
	level.Tasks[len(level.Tasks)-1].Duration = 100 * time.Hour
	r := tuned(t, level, 0, &baseline.Fixed{Size: 20})
	assert.Regexp(t, `^A fixed size is as good: .*, for 50% less worker time than today\.$`, r.Verdict())
	require.Len(t, r.Warnings(), 1)
	assert.Contains(t, r.Warnings()[0], "after the last one arrives")
}

// ownRival is of a type that == panics on.
type ownRival func(controller.Config) sim.Policy

func (ownRival) Name() string                              { return "own" }
func (r ownRival) Policy(cfg controller.Config) sim.Policy { return r(cfg) }

func TestTheCurrentSettingMayBeOfAnyType(t *testing.T) {
	current := ownRival(func(controller.Config) sim.Policy { return sim.Fixed(20) })
	text, _ := render(t, tuned(t, tracetest.Metronome(), 0, current))
	assert.Contains(t, text, "Current 100%")
}
