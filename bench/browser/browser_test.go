package browser

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

// A view is a screen to show a page on.
type view struct {
	name   string
	width  int64
	scheme string
}

var views = []view{{"desktop", 1280, "light"}, {"phone", 360, "light"}, {"phone-dark", 320, "dark"}}

// layoutFaults lists whatever sticks out of the screen or out of its chart, or is too small to read.
const layoutFaults = `(() => {
	const faults = [], page = document.documentElement;
	if (page.scrollWidth > page.clientWidth) faults.push("the page scrolls sideways");
	const setting = document.querySelector(".first pre"), figure = document.querySelector(".first figure");
	if (figure && innerWidth >= 360 && Math.max(setting.getBoundingClientRect().bottom, figure.getBoundingClientRect().top + 100) > innerHeight)
		faults.push("the first screen lacks the setting or the chart");
	for (const text of document.querySelectorAll("svg text")) {
		const box = text.getBoundingClientRect(), chart = text.closest("svg").getBoundingClientRect();
		if (chart.width == 0) continue;
		if (box.left < chart.left - 1 || box.right > chart.right + 1) faults.push("cut off: " + text.textContent);
		if (box.height < 10) faults.push("too small: " + text.textContent);
	}
	return faults;
})()`

// A tab notes each fault of the pages that it shows.
type tab struct {
	t   *testing.T
	ctx context.Context

	mu     sync.Mutex
	url    string
	faults []string
}

func startChromium(t *testing.T) context.Context {
	t.Helper()
	path, err := exec.LookPath("chromium")
	require.NoError(t, err, "install Chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, closeBrowser := chromedp.NewContext(ctx)
	t.Cleanup(closeBrowser)
	require.NoError(t, chromedp.Do(ctx))
	return ctx
}

func newTab(browser context.Context, t *testing.T) *tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(browser)
	t.Cleanup(closeTab)
	tab := &tab{t: t, ctx: ctx}
	require.NoError(t, chromedp.Listen(ctx, tab.hear))
	return tab
}

func (tab *tab) hear(event any) {
	tab.mu.Lock()
	defer tab.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		// The debug page has an empty icon, and asks for itself again, perhaps just as the tab moves on to another query.
		if page, _, _ := strings.Cut(tab.url, "?"); !strings.HasPrefix(e.Request.URL, page) && e.Request.URL != "data:," {
			tab.faults = append(tab.faults, "request: "+e.Request.URL)
		}
	case *log.EventEntryAdded:
		tab.faults = append(tab.faults, "console: "+e.Entry.Text)
	case *runtime.EventConsoleAPICalled, *runtime.EventExceptionThrown:
		tab.faults = append(tab.faults, fmt.Sprintf("script: %T", e))
	}
}

// show loads a page in a view, and returns its faults.
func (tab *tab) show(url string, v view) []string {
	tab.t.Helper()
	tab.mu.Lock()
	tab.url, tab.faults = url, nil
	tab.mu.Unlock()

	_, err := chromedp.Call(tab.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: v.scheme}},
	})
	require.NoError(tab.t, err)
	require.NoError(tab.t, chromedp.Do(tab.ctx, chromedp.EmulateViewport(v.width, 800), chromedp.Navigate(url)))
	layout := run(tab, chromedp.Evaluate[[]string](layoutFaults))

	tab.mu.Lock()
	defer tab.mu.Unlock()
	return slices.Concat(tab.faults, layout)
}

func run[T any](tab *tab, action chromedp.Action[T]) T {
	tab.t.Helper()
	result, err := chromedp.Run(tab.ctx, action)
	require.NoError(tab.t, err)
	return result
}
