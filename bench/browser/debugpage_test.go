package browser

import (
	"context"
	"fmt"
	"net/http/httptest"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/bench/internal/troubled"
	"github.com/tidepool/tidepool/metrics/debugpage"
	"github.com/tidepool/tidepool/wrap"
)

// runPools gives the pools five minutes of virtual time, and then holds that clock still until the test ends.
func runPools(t *testing.T) {
	t.Helper()
	ready, over, began := make(chan struct{}), make(chan struct{}), time.Now().Add(-5*time.Minute)
	resume := t.Context().Done()
	go func() {
		defer close(over)
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(time.Until(began))
			troubled.Start(t, 2*time.Minute, time.Hour)
			time.Sleep(5 * time.Minute)
			close(ready)
			<-resume
		})
	}()
	t.Cleanup(func() { <-over })
	select {
	case <-ready:
	case <-over:
		t.FailNow()
	}
}

func servePage(t *testing.T) string {
	t.Helper()
	server := httptest.NewServer(debugpage.Handler())
	t.Cleanup(server.Close)
	return server.URL + "/debug/tidepool/"
}

func TestTheDebugPageLoadsCleanlyAtEveryWidth(t *testing.T) {
	runPools(t)
	keyed, err := wrap.NewKeyedGate(wrap.Config{Name: awkward, Max: 1, ObserveOnly: true})
	require.NoError(t, err)
	defer func() { _ = keyed.Close(context.Background()) }()
	require.NoError(t, keyed.Do(t.Context(), awkward, func() error { return nil }))

	first := servePage(t)
	tab := newTab(startChromium(t), t)
	tab.show(first, views[0])
	urls := map[string]string{"all": first}
	for name, text := range map[string]string{"contended": "contended", "tenants": "tenants", "unreachable": "unreachable", "awkward": awkward} {
		urls[name] = run(tab, chromedp.Evaluate[string](fmt.Sprintf(`[...document.links].find(a => a.textContent == %s).href`, strconv.Quote(text))))
	}
	for name, url := range urls {
		for _, v := range append(views, view{"desktop-dark", 1280, "dark"}, view{"tablet", 768, "light"}) {
			assert.Empty(t, tab.show(url, v), "%s on %s", name, v.name)
			assert.GreaterOrEqual(t, run(tab, chromedp.Evaluate[int](`document.querySelectorAll("figure svg").length`)), 4)
			keep(tab, "debug-"+name+"-"+v.name+".png", chromedp.FullScreenshot(100))
		}
	}
}

func TestTheDebugPageRefreshesItselfAndSaysWhenItCannot(t *testing.T) {
	url := servePage(t)
	tab := newTab(startChromium(t), t)
	await := func(selector, text string) {
		t.Helper()
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			shown, err := chromedp.Run(tab.ctx, chromedp.Evaluate[string](`document.querySelector("`+selector+`").textContent`))
			require.NoError(c, err)
			assert.Contains(c, shown, text)
		}, time.Minute, 100*time.Millisecond)
	}
	assert.Empty(t, tab.show(url, views[0]))
	gate, err := wrap.NewGate(wrap.Config{Name: "newcomer", Max: 1})
	require.NoError(t, err)
	await("main", "newcomer")

	assert.Empty(t, tab.show(run(tab, chromedp.Evaluate[string](`document.querySelector("h2 a").href`)), views[0]))
	require.NoError(t, gate.Close(t.Context()))
	await("#problem", "may have been closed")
}
