// Package debugpage serves a read-only page that shows every open pool and wrapper in the
// process: charts of the last five minutes, and the recent decisions in plain words.
//
// As with [net/http/pprof], importing it is enough to serve /debug/tidepool/ on [http.DefaultServeMux]:
//
//	import _ "github.com/tidepool/tidepool/metrics/debugpage"
//
// Add ?pool=ID for all that is known of one pool, and format=json for the same as JSON.
// The page shows names, keys and errors, so serve it only where you would serve pprof.
package debugpage

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidepool/tidepool/internal/monitor"
)

// mostCharted is how many pools the first page draws. The others get a row each.
const mostCharted = 8

func init() {
	monitor.Record()
	http.Handle("/debug/tidepool/", Handler())
}

// Handler returns the page, for a mux of your own. It works at any path.
func Handler() http.Handler { return http.HandlerFunc(serve) }

// A page is what is shown, as HTML or as JSON.
type page struct {
	Time     time.Time         `json:"time"`
	Count    int               `json:"pool_count"`
	Troubled int               `json:"troubled_count"`
	Pools    []monitor.Report  `json:"pools"`
	More     []monitor.Summary `json:"more_pools,omitempty"`
	Whole    bool              `json:"-"` // there is one pool, and room for all of its report
}

func serve(w http.ResponseWriter, r *http.Request) {
	query, monitors := r.URL.Query(), monitor.Running()
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "This page is read-only.", http.StatusMethodNotAllowed)
		return
	}
	if query.Has("pool") {
		id, _ := strconv.Atoi(query.Get("pool")) // no pool has the ID 0
		if monitors[id] == nil {
			http.Error(w, "No open pool has this ID. It may have been closed.", http.StatusNotFound)
			return
		}
		monitors = map[int]*monitor.Monitor{id: monitors[id]}
	}
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	// Writing fails only if the client has left.
	switch query.Get("format") {
	case "json":
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(newPage(monitors))
	case "", "html":
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Security-Policy",
			fmt.Sprintf("default-src 'none'; connect-src 'self'; img-src data:; style-src %s; script-src %s", hash(style), hash(script)))
		_ = layout().Execute(w, struct {
			page
			Pool string
		}{newPage(monitors), query.Get("pool")})
	default:
		http.Error(w, "The format must be html or json.", http.StatusBadRequest)
	}
}

// newPage puts the pools that are in trouble first, and idle ones last. Otherwise the order stays put while someone reads.
func newPage(monitors map[int]*monitor.Monitor) page {
	p := page{Time: time.Now(), Count: len(monitors), Pools: []monitor.Report{}, Whole: len(monitors) == 1}
	all := make([]monitor.Summary, 0, len(monitors))
	for _, m := range monitors {
		all = append(all, m.Summary())
	}
	slices.SortFunc(all, func(a, b monitor.Summary) int {
		return cmp.Or(rank(a)-rank(b), strings.Compare(a.Name, b.Name), a.ID-b.ID)
	})
	for i, s := range all {
		if p.Troubled += min(1, len(s.Troubles)); i < mostCharted {
			p.Pools = append(p.Pools, monitors[s.ID].Report())
		}
	}
	p.More = all[len(p.Pools):]
	return p
}

func rank(s monitor.Summary) int {
	switch {
	case len(s.Troubles) > 0:
		return 0
	case s.Idle:
		return 2
	}
	return 1
}

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

var layout = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"style":   func() template.CSS { return template.CSS(style) },
		"script":  func() template.JS { return template.JS(script) },
		"charts":  charts,
		"amount":  amount,
		"seconds": seconds,
		"first":   func(n int, events []monitor.Event) []monitor.Event { return events[:min(n, len(events))] },
	}).Parse(markup))
})

// hash lets the browser run the page's own style and script, and nothing else.
func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
