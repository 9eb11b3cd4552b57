package debugpage_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tidepool/tidepool/metrics/debugpage"
	"github.com/tidepool/tidepool/pool"
	"github.com/tidepool/tidepool/wrap"
)

func request(method, query string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	debugpage.Handler().ServeHTTP(w, httptest.NewRequest(method, "/any/path?"+query, nil))
	return w
}

func html(query string) string { return request(http.MethodGet, query).Body.String() }

type (
	summary struct {
		ID       int
		Name     string
		Troubles []string
	}
	page struct {
		More  []summary `json:"more_pools"`
		Pools []struct {
			summary
			MadeBy         string `json:"made_by"`
			History        []map[string]any
			Decisions, Log []struct{ Text, Detail string }
			KeyCount       int `json:"key_count"`
			Keys           []summary
		}
	}
)

func read(t *testing.T, query string) (p page) {
	t.Helper()
	require.NoError(t, json.Unmarshal(request(http.MethodGet, "format=json&"+query).Body.Bytes(), &p))
	return p
}

func config(name string, most int) wrap.Config {
	return wrap.Config{Name: name, Max: most, Interval: time.Second, NoCeiling: true, Logger: slog.New(slog.DiscardHandler)}
}

func newGate(tb testing.TB, name string, opts ...wrap.Option) *wrap.Gate {
	tb.Helper()
	gate, err := wrap.NewGate(config(name, 8), opts...)
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = gate.Close(context.Background()) })
	return gate
}

func second() error { time.Sleep(time.Second); return nil }

func TestTheFirstVisitShowsTheLastFiveMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate := newGate(t, "search")
		time.Sleep(time.Second / 2)
		for range 400 {
			require.NoError(t, gate.Do(t.Context(), second))
		}
		require.NoError(t, gate.SetBounds(0, 2))
		time.Sleep(3 * time.Second)

		p := read(t, "").Pools[0]
		assert.Regexp(t, `^wrap.NewGate at debugpage_test.go:\d+$`, p.MadeBy)
		require.Len(t, p.History, 150)
		assert.Subset(t, p.History[0], map[string]any{"arrival_rate": 1.0, "throughput": 1.0, "limit": 8.0, "p99_wait_seconds": 0.0})
		assert.Contains(t, p.Decisions[0].Text, "Lowered the limit from 8 to 2.")
		assert.Contains(t, html(""), "Lowered the limit from 8 to 2.")
	})
}

func TestEveryPoolIsListedAndThoseInTroubleComeFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for i := range 20 {
			newGate(t, fmt.Sprintf("a%02d", i))
		}
		refusing := newGate(t, "z", wrap.WithQueueSize(0))
		require.NoError(t, refusing.Pause())
		for range 10 {
			require.Error(t, refusing.Do(t.Context(), second))
		}
		time.Sleep(3 * time.Second)

		p := read(t, "")
		assert.Len(t, p.More, 21-len(p.Pools))
		assert.Equal(t, []string{"refusing tasks"}, p.Pools[0].Troubles)
		assert.Equal(t, "Tasks are refused, or give up waiting.", p.Pools[0].Log[0].Text)
		last := p.More[len(p.More)-1]
		assert.Equal(t, "a19", read(t, "pool="+strconv.Itoa(last.ID)).Pools[0].Name)
		assert.Contains(t, html(""), "a19")
	})
}

func TestAWrapperWithKeysIsOnePool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, err := wrap.NewKeyedGate(config("tenants", 200))
		require.NoError(t, err)
		for i := range 100 {
			go func() { _ = gate.Do(t.Context(), strconv.Itoa(min(i, 79))+strings.Repeat("k", 1000), second) }()
		}
		time.Sleep(3 * time.Second)
		p := read(t, "")
		require.Len(t, p.Pools, 1)
		assert.Equal(t, 80, p.Pools[0].KeyCount)
		require.Len(t, p.Pools[0].Keys, 50)
		assert.Equal(t, "79"+strings.Repeat("k", 98)+"…", p.Pools[0].Keys[0].Name, "the busiest")
		require.NoError(t, gate.Close(t.Context()))
		assert.Empty(t, read(t, "").Pools)
	})
}

func TestAClosedPoolGoesAwayAndIsFreed(t *testing.T) {
	var gone weak.Pointer[pool.Pool]
	synctest.Test(t, func(t *testing.T) {
		p, err := pool.New(config("brief", 1))
		require.NoError(t, err)
		gone = weak.Make(p)
		id := strconv.Itoa(read(t, "").Pools[0].ID)
		assert.Contains(t, html("pool="+id), "brief")
		require.NoError(t, p.Close(t.Context()))
		assert.Equal(t, http.StatusNotFound, request(http.MethodGet, "pool="+id).Code)
		assert.Contains(t, html(""), "no open pool")
	})
	assert.Eventually(t, func() bool { runtime.GC(); return gone.Value() == nil }, time.Minute, time.Millisecond)
}

func TestNamesStayText(t *testing.T) {
	newGate(t, `<b id="x">`+"\xff")
	assert.Contains(t, html(""), "&lt;b id=&#34;x&#34;&gt;")
	assert.NotContains(t, html(""), `<b id`)
	assert.Equal(t, `<b id="x">`+"\uFFFD", read(t, "").Pools[0].Name)
}

func TestWrongRequestsAreRefused(t *testing.T) {
	assert.Equal(t, http.StatusMethodNotAllowed, request(http.MethodPost, "").Code)
	assert.Equal(t, http.StatusNotFound, request(http.MethodGet, "pool=x").Code)
	assert.Equal(t, http.StatusBadRequest, request(http.MethodGet, "format=xml").Code)
}

func TestImportingMountsThePage(t *testing.T) {
	assert.HTTPBodyContains(t, http.DefaultServeMux.ServeHTTP, http.MethodGet, "/debug/tidepool/", nil, "<h1>Tidepool")
}

func BenchmarkPage(b *testing.B) {
	for _, pools := range []int{10, 1000, 10000} {
		for _, format := range []string{"html", "json"} {
			b.Run(fmt.Sprintf("%d/%s", pools, format), func(b *testing.B) {
				for i := range pools {
					newGate(b, strconv.Itoa(i))
				}
				for b.Loop() {
					request(http.MethodGet, "format="+format)
				}
			})
		}
	}
}
