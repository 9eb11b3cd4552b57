package trace

import (
	"slices"
	"strings"
	"time"

	"github.com/tidepool/tidepool/sim/trace/internal/cell"
	"github.com/tidepool/tidepool/sim/trace/internal/rows"
)

// A format says what the fields of one kind of input mean. Wherever it names a field, "a|b" is the first
// of those that the input has. What it leaves out is worked out from the fields' names and values.
type format struct {
	name string
	// syntax is the one in which the format is written. Empty means a table or JSON.
	syntax rows.Syntax
	// needs lists the fields, besides those below, that tell this format from the others.
	needs []string
	// fits, if set, must accept the sampled durations.
	fits func(durations []string) bool
	// log is set if rows that cannot be read are normal, and so are skipped and counted.
	log bool
	// only picks out the rows that are requests.
	only []condition

	time     string
	marks    string
	timeUnit time.Duration
	end      string
	// duration lists the fields whose sum, less the queued one, is the duration.
	duration []string
	queued   string
	// fallback is read if a row lacks the duration, and need not exist.
	fallback string
	unit     time.Duration
	rate     string
}

// A condition is a test of one field.
type condition struct {
	field string
	holds func(string) bool
}

func equals(field, value string) condition {
	return condition{field, func(text string) bool { return strings.EqualFold(text, value) }}
}

const (
	native = "native"
	apache = "apache"
)

var albTimers = []string{"request_processing_time", "target_processing_time", "response_processing_time"}

// formats is searched in order, and the most general formats come last.
var formats = []format{
	{name: native, time: "arrival", marks: start, timeUnit: time.Second, duration: []string{"duration"}, unit: time.Second},
	{name: "jmeter", needs: []string{"label|responseCode|threadName"}, time: "timeStamp", marks: start, duration: []string{"elapsed"}, unit: time.Millisecond},
	{name: "k6", only: []condition{equals("metric_name", "http_req_duration")}, time: "timestamp", marks: end, duration: []string{"metric_value"}, unit: time.Millisecond},
	{name: "k6", log: true, only: []condition{equals("metric", "http_req_duration"), equals("type", "Point")}, time: "data.time", marks: end, duration: []string{"data.value"}, unit: time.Millisecond},
	{name: "azure-functions", needs: []string{"app|func"}, time: "end_timestamp", marks: end, timeUnit: time.Second, duration: []string{"duration"}, unit: time.Second},
	{name: "caddy", log: true, needs: []string{"request.method|request.uri|request.host"}, only: []condition{{"logger", isCaddyAccess}}, time: "ts", marks: end, duration: []string{"duration"}, unit: time.Second},
	{name: "caddy", log: true, needs: []string{"request.method|request.uri|request.host"}, time: "ts", marks: end, duration: []string{"duration"}, unit: time.Second},
	{name: "traefik", syntax: rows.JSON, log: true, time: "StartUTC|StartLocal", marks: start, duration: []string{"Duration"}, unit: time.Nanosecond},
	{name: "envoy", syntax: rows.JSON, log: true, needs: []string{"response_flags|upstream_cluster|upstream_host"}, time: "start_time", marks: start, duration: []string{"duration"}, unit: time.Millisecond},
	{name: "nginx", syntax: rows.JSON, log: true, fits: hasDecimals, time: nginxTimes, marks: end, duration: []string{"request_time"}, fallback: nginxUpstream, unit: time.Second},
	{name: "nginx", syntax: rows.JSON, log: true, fits: hasDecimals, needs: []string{"body_bytes|body_bytes_sent"}, time: nginxTimes, marks: end, duration: []string{nginxUpstream}, unit: time.Second},

	{name: "ingress-nginx", syntax: rows.Combined, log: true, needs: []string{"proxy_upstream_name"}, time: "msec|time", marks: end, duration: []string{"request_time"}, unit: time.Second},
	{name: "nginx", syntax: rows.Combined, log: true, time: "msec|time", marks: end, duration: []string{"request_time"}, unit: time.Second},
	{name: "traefik", syntax: rows.Combined, log: true, time: "time", marks: start, duration: []string{"duration"}},
	{name: apache, syntax: rows.Combined, log: true, time: "time", marks: start, duration: []string{"%D or %T"}},
	{name: "istio", syntax: rows.Envoy, log: true, needs: []string{"RESPONSE_CODE_DETAILS"}, time: "START_TIME", marks: start, duration: []string{"DURATION"}, unit: time.Millisecond},
	{name: "envoy", syntax: rows.Envoy, log: true, time: "START_TIME", marks: start, duration: []string{"DURATION"}, unit: time.Millisecond},
	{name: "haproxy", syntax: rows.HAProxy, log: true, time: "request_date", marks: start, duration: []string{"Ta"}, queued: "Tw", unit: time.Millisecond},
	{name: "alb", syntax: rows.ALB, log: true, time: "request_creation_time", marks: start, duration: albTimers, unit: time.Second},
	{name: "alb", syntax: rows.ALB, log: true, time: "time", marks: end, duration: albTimers, unit: time.Second},

	{name: "otlp", syntax: rows.OTLP, time: "startTimeUnixNano", marks: start, timeUnit: time.Nanosecond, end: "endTimeUnixNano"},
	{name: "jaeger", syntax: rows.Jaeger, time: "startTime", marks: start, timeUnit: time.Microsecond, duration: []string{"duration"}, unit: time.Microsecond},
	{name: "prometheus", syntax: rows.Prometheus, log: true, time: "time", marks: end, timeUnit: time.Second, rate: "value"},

	{name: "combined", syntax: rows.Combined, log: true, time: "msec|time"},
	// A logger stamps a line as it writes it, and a line that holds a duration is written at the end.
	{name: "json-log", syntax: rows.JSON, log: true, needs: []string{"level|severity", "msg|message"}, marks: end},
	{name: "json", syntax: rows.JSON},
	{name: "csv", syntax: rows.Table},
}

const (
	nginxTimes    = "msec|time_iso8601|time_local|time|timestamp"
	nginxUpstream = "response_time|upstream_response_time"
)

// isCaddyAccess leaves out Caddy's error and debug lines, which repeat a request with its duration.
func isCaddyAccess(logger string) bool { return strings.HasPrefix(logger, "http.log.access") }

// hasDecimals tells nginx's seconds from the whole microseconds that Apache writes under the same names.
func hasDecimals(durations []string) bool {
	return slices.ContainsFunc(durations, func(text string) bool {
		whole, decimals, _ := strings.Cut(text, ".")
		return len(whole) <= 5 && len(decimals) > 0 && len(decimals) <= 3
	})
}

// identify returns the first format that describes the input.
func identify(in input, opts *Options) format {
	for _, f := range formats {
		// With --service, a number of no stated unit is not taken for Apache's duration.
		if f.name == apache && opts.hasService() && opts.DurationUnit == 0 {
			continue
		}
		// Epoch times in a finer unit show that some other program chose the native names, and so the duration's unit.
		if f.name == native && epochUnit(in.samples(in.find(f.time)), cell.Point)%time.Second != 0 {
			continue
		}
		if f.describes(in) {
			return f
		}
	}
	return format{name: string(in.Syntax), log: true} // a log whose sample lacks a field
}

func (f format) describes(in input) bool {
	if f.syntax != in.Syntax && (f.syntax != "" || in.Syntax != rows.Table && in.Syntax != rows.JSON) {
		return false
	}
	fields := slices.Concat(f.needs, f.duration, []string{f.time, f.end, f.queued, f.rate})
	for _, c := range f.only {
		fields = append(fields, c.field)
	}
	for _, names := range slices.DeleteFunc(fields, func(names string) bool { return names == "" }) {
		// People respell a table's header, but in JSON a start_utc is some other program's than Traefik's StartUTC.
		field := in.find(names)
		if field == none || in.Syntax == rows.JSON && !slices.Contains(strings.Split(names, "|"), in.Fields[field]) {
			return false
		}
	}
	return f.fits == nil || f.fits(in.samples(in.find(f.duration[0])))
}
