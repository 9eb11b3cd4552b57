package mock

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Figures are what the scaler's query gives at one time, by the name of each. One that is left out has no series.
type Figures map[string]float64

// Prometheus answers the scaler's range queries without evaluating them. It is given the value of their label "job".
type Prometheus func(job string, at time.Time) Figures

var job = regexp.MustCompile(`job="([^"]*)"`)

func (p Prometheus) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query := r.FormValue("query")
	name := job.FindStringSubmatch(query)[1]
	if !strings.HasSuffix(r.URL.Path, "query_range") {
		fmt.Fprintf(w, `{"status":"success","data":{"resultType":"vector","result":[{"metric":{"job":%q},"value":[0,"1"]}]}}`, name)
		return
	}
	millis := func(parameter string) int64 {
		seconds, _ := strconv.ParseFloat(r.FormValue(parameter), 64)
		return int64(1000*seconds + 0.5)
	}
	points := map[string][]byte{}
	for at, end, step := millis("start"), millis("end"), millis("step"); at <= end; at += step {
		for figure, value := range p(name, time.UnixMilli(at)) {
			point := strconv.AppendFloat(append(points[figure], ",["...), float64(at)/1000, 'f', -1, 64)
			points[figure] = append(strconv.AppendFloat(append(point, `,"`...), value, 'f', -1, 64), `"]`...)
		}
	}
	var series []string
	for figure, values := range points {
		if strings.Contains(query, strconv.Quote(figure)) {
			series = append(series, fmt.Sprintf(`{"metric":{"figure":%q},"values":[%s]}`, figure, values[1:]))
		}
	}
	fmt.Fprintf(w, `{"status":"success","data":{"resultType":"matrix","result":[%s]}}`, strings.Join(series, ","))
}
