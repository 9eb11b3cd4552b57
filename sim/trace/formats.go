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
	name   string
	syntax string // empty for a table or JSON
	// needs lists the fields, besides those below, that tell this format from the others.
	needs string
	// exact is set if a table must spell them as they are here. JSON always must.
	exact bool
	// fits, if set, must accept the sampled durations.
	fits func(durations []string) bool
	// log is set if rows that cannot be read are normal, and so are skipped and counted. So they are in any text log.
	log bool
	// sieve, if set, picks out the rows that are tasks.
	sieve func(input) sieve

	time, marks, end string
	timeUnit         time.Duration
	// fallback is read if a row lacks the duration, and need not exist.
	duration, fallback string
	unit               time.Duration
	rate               string
}

const (
	native = "native"
	apache = "apache"

	nginxTimes    = "msec|time_iso8601|time_local|time|timestamp"
	nginxUpstream = "response_time|upstream_response_time"
	parentSpan    = "parentSpanId|parent_span_id|ParentSpanId|parentId|parent_id|trace.parent_id|Parent.SpanID"
	caddyRequest  = "request.method|request.uri|request.host"
)

// formats is searched in order, and the most general formats come last.
// A text log that is not here goes by the names of its fields.
var formats = []format{
	{name: native, time: "arrival", marks: start, timeUnit: time.Second, duration: "duration", unit: time.Second},
	{name: "jmeter", needs: "label|responseCode|threadName", sieve: jmeterSamples, time: "timeStamp", marks: start, duration: "elapsed", unit: time.Millisecond},
	{name: "k6", needs: "metric_name", sieve: only("metric_name", "http_req_duration"), time: "timestamp", marks: end, duration: "metric_value", unit: time.Millisecond},
	{name: "k6", log: true, needs: "metric type", sieve: only("metric", "http_req_duration"), time: "data.time", marks: end, duration: "data.value", unit: time.Millisecond},
	{name: "azure-functions", needs: "app|func", time: "end_timestamp", marks: end, timeUnit: time.Second, duration: "duration", unit: time.Second},
	{name: "slurm", needs: "JobID|JobIDRaw", exact: true, sieve: slurmJobs},
	{name: "slurm", needs: "JobID JobName Elapsed", sieve: slurmJobs},
	// Caddy can be set to write whole milliseconds or nanoseconds, which look alike.
	{name: "caddy", log: true, needs: caddyRequest, fits: hasDecimals, sieve: only("logger", "http.log.access"), time: "ts", marks: end, duration: "duration", unit: time.Second},
	{name: "caddy", log: true, needs: caddyRequest, sieve: only("logger", "http.log.access"), time: "ts", marks: end, duration: "duration"},
	{name: "caddy", syntax: "caddy", fits: hasDecimals, time: "ts", marks: end, duration: "duration", unit: time.Second},
	{name: "traefik", syntax: rows.JSON, log: true, time: "StartUTC|StartLocal", marks: start, duration: "Duration", unit: time.Nanosecond},
	{name: "envoy", syntax: rows.JSON, log: true, needs: "response_flags|upstream_cluster|upstream_host", sieve: envoyRequests, time: "start_time", marks: start, duration: "duration", unit: time.Millisecond},
	{name: "nginx", syntax: rows.JSON, log: true, fits: isMillis, time: nginxTimes, marks: end, duration: "request_time", fallback: nginxUpstream, unit: time.Second},
	{name: "nginx", syntax: rows.JSON, log: true, fits: isMillis, needs: "body_bytes|body_bytes_sent", time: nginxTimes, marks: end, duration: nginxUpstream, unit: time.Second},
	{name: "mongodb", syntax: rows.JSON, log: true, needs: "ctx", sieve: only("msg", "Slow query"), time: "t.$date", marks: end, duration: "attr.durationMillis"},
	{name: "sidekiq", syntax: rows.JSON, log: true, needs: "ctx.jid", time: "ts", marks: end, duration: "ctx.elapsed", unit: time.Second},
	{name: "heroku", syntax: rows.Logfmt, needs: "dyno connect", time: rows.LogTime, marks: end, duration: "service"},

	{name: "ingress-nginx", syntax: "combined", needs: "proxy_upstream_name", time: "msec|time", marks: end, duration: "request_time", unit: time.Second},
	{name: "nginx", syntax: "combined", time: "msec|time", marks: end, duration: "request_time", unit: time.Second},
	{name: "traefik", syntax: "combined", time: "time", marks: start, duration: "duration"},
	{name: apache, syntax: "combined", time: "time", marks: start, duration: "%D or %T"},
	{name: "combined", syntax: "combined", time: "msec|time"},
	{name: "istio", syntax: "envoy", needs: "RESPONSE_CODE_DETAILS", time: "START_TIME", marks: start, duration: "DURATION", unit: time.Millisecond},
	{name: "envoy", syntax: "envoy", time: "START_TIME", marks: start, duration: "DURATION", unit: time.Millisecond},
	{name: "haproxy", syntax: "haproxy", time: "request_date", marks: start, duration: "Ta less Tw", unit: time.Millisecond},
	{name: "alb", syntax: "elb", time: "request_creation_time", marks: start, duration: "the three timers"},
	{name: "alb", syntax: "elb", needs: "type", time: "time", marks: end, duration: "the three timers"},
	{name: "elb", syntax: "elb", time: "time", marks: start, duration: "the three timers"},
	{name: "w3c", syntax: "w3c", fits: hasDecimals, time: "time", marks: end, duration: "time-taken", unit: time.Second},
	{name: "w3c", syntax: "w3c", time: "time", marks: end, duration: "time-taken", unit: time.Millisecond},
	{name: "mariadb", syntax: "mariadb", marks: start}, // older versions stamp the end, which the order of the lines shows

	{name: "otlp", syntax: "otlp", time: "startTimeUnixNano", marks: start, timeUnit: time.Nanosecond, end: "endTimeUnixNano"},
	{name: "jaeger", syntax: "jaeger", time: "startTime", marks: start, timeUnit: time.Microsecond, duration: "duration", unit: time.Microsecond},
	{name: "zipkin", syntax: "zipkin", log: true, time: "timestamp", marks: start, timeUnit: time.Microsecond, duration: "duration", unit: time.Microsecond},
	{name: "prometheus", syntax: "prometheus", log: true, time: "time", marks: end, timeUnit: time.Second, rate: "value"},

	// A logger stamps a line as it writes it, and a line that holds a duration is written at the end.
	{name: "json-log", syntax: rows.JSON, log: true, needs: "level|lvl|levelname|log.level|@level|severity|msg|logger", marks: end},
	{name: "spans", needs: parentSpan + " traceId|trace_id|TraceId|trace.trace_id|SpanContext.TraceID", sieve: rootSpans},
	{name: "json", syntax: rows.JSON},
	{name: "csv", syntax: rows.Table, sieve: notSums},
}

func hasDecimals(durations []string) bool { return strings.Contains(strings.Join(durations, ""), ".") }

// isMillis tells nginx's seconds from the whole microseconds that Apache writes under the same names.
func isMillis(durations []string) bool {
	return slices.ContainsFunc(durations, func(text string) bool {
		whole, decimals, _ := strings.Cut(text, ".")
		return len(whole) <= 5 && len(decimals) > 0 && len(decimals) <= 3
	})
}

// identify returns the first format that describes the input.
func identify(in input, opts *Options) format {
	for _, f := range formats {
		switch {
		case f.name == apache && opts.hasService() && opts.DurationUnit == 0:
			// With --service, a number of no stated unit is not taken for Apache's duration.
		case f.name == native && epochUnit(in.samples(in.find(f.time)), cell.Point)%time.Second != 0:
			// Epoch times in a finer unit show that some other program chose the native names, and so the duration's unit.
		case f.describes(in):
			f.log = f.log || in.TextLog
			return f
		}
	}
	return format{name: in.Syntax, log: true, marks: end}
}

func (f format) describes(in input) bool {
	if f.syntax != in.Syntax && (f.syntax != "" || in.Syntax != rows.Table && in.Syntax != rows.JSON) {
		return false
	}
	for _, names := range append(strings.Fields(f.needs), f.time, f.end, f.duration, f.rate) {
		// People respell a table's header, but in JSON a start_utc is some other program's than Traefik's StartUTC.
		field := in.find(names)
		if names != "" && (field == none || (f.exact || in.Syntax == rows.JSON) && !slices.Contains(strings.Split(names, "|"), in.Fields[field])) {
			return false
		}
	}
	return f.fits == nil || f.fits(in.samples(in.find(f.duration)))
}
