package browser

import (
	"bytes"
	"cmp"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/controller"
	"github.com/tidepool/tidepool/internal/report"
	"github.com/tidepool/tidepool/internal/tracetest"
	"github.com/tidepool/tidepool/internal/workload"
	"github.com/tidepool/tidepool/sim"
	"github.com/tidepool/tidepool/sim/baseline"
	"github.com/tidepool/tidepool/sim/trace"
	"github.com/tidepool/tidepool/sim/tune"
)

var (
	pages = flag.String("pages", "", "also check the reports that match this absolute `pattern`")
	shots = flag.String("shots", "", "keep screenshots and PDFs in this `directory`")
)

// awkward is markup, and too long for a line.
var awkward = `</title><img src="missing.png"><script>console.log(1)</script>` + strings.Repeat("w", 120)

func TestReportsLoadCleanlyAtEveryWidth(t *testing.T) {
	day := tracetest.Generate(t, workload.Daily(2, 50, time.Hour), 500*time.Millisecond, 1)
	crowded := tracetest.Record(t, day, 48, sim.Conditions{Alpha: 0.002, Beta: 0.0002})
	paths, err := filepath.Glob(*pages)
	require.NoError(t, err)
	paths = append(paths,
		write(t, "day", day, 0, report.Report{Name: "day.csv", Price: 0.12}),
		write(t, "recording", crowded, 0, report.Report{Name: "orders.csv"}),
		write(t, "unreachable", day, 8, report.Report{Name: awkward, Notes: []string{awkward}, TuneCommand: awkward}),
		write(t, "tiny", &trace.Trace{Tasks: day.Tasks[:3]}, 0, report.Report{}))

	browser := startChromium(t)
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".html")
		t.Run(name, func(t *testing.T) {
			tab := newTab(browser, t)
			for _, v := range views {
				assert.Empty(t, tab.show("file://"+path, v), v.name)
				keep(tab, name+"-"+v.name+".png", chromedp.FullScreenshot(100))
			}
			keep(tab, name+".pdf", chromedp.PrintToPDF())
			assert.NotEmpty(t, run(tab, chromedp.Text(chromedp.CSS("h1"))))
		})
	}
}

func TestTheChecksCatchAFaultyPage(t *testing.T) {
	path := filepath.Join(t.TempDir(), "faulty.html")
	page := `<img src="missing.png"><script>console.log(1)</script><p style="width:2000px"><svg width="9"><text y="20">label</text></svg>`
	require.NoError(t, os.WriteFile(path, []byte(page), 0o600))
	faults := strings.Join(newTab(startChromium(t), t).show("file://"+path, views[0]), "\n")
	for _, fault := range []string{"request:", "console:", "script:", "scrolls sideways", "cut off: label"} {
		assert.Contains(t, faults, fault)
	}
}

// write tunes a trace, completes r with the result, and returns the path of its page.
func write(t *testing.T, name string, tr *trace.Trace, most int, r report.Report) string {
	t.Helper()
	result, err := tune.Tune(t.Context(), tr, tune.Options{
		Config:  controller.Config{Min: 1, Max: most, TargetWait: 100 * time.Millisecond, Interval: 250 * time.Millisecond},
		Model:   sim.Model{StartDelay: time.Second, Warmup: time.Minute, Seed: 1},
		Current: &baseline.Fixed{Size: cmp.Or(most, 48)},
	})
	require.NoError(t, err)
	r.Found = result.Evidence
	var page bytes.Buffer
	require.NoError(t, r.WriteHTML(&page))
	path := filepath.Join(t.TempDir(), name+".html")
	require.NoError(t, os.WriteFile(path, page.Bytes(), 0o600))
	return path
}

func keep(tab *tab, name string, picture chromedp.Action[[]byte]) {
	if *shots != "" {
		require.NoError(tab.t, os.WriteFile(filepath.Join(*shots, name), run(tab, picture), 0o600))
	}
}
