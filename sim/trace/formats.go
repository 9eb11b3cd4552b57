package trace

import (
	"regexp"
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
	{name: "caddy", log: true, needs: caddyRequest, fits: isCaddySeconds, sieve: only("logger", "http.log.access"), time: "ts", marks: end, duration: "duration", unit: time.Second},
	{name: "caddy", log: true, needs: caddyRequest, sieve: only("logger", "http.log.access"), time: "ts", marks: end, duration: "duration"},
	{name: "caddy", syntax: "caddy", fits: isCaddySeconds, time: "ts", marks: end, duration: "duration", unit: time.Second},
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
	{name: "haproxy", syntax: "haproxy", time: "request_date", marks: start, duration: "Ta_less_Tw", unit: time.Millisecond},
	{name: "alb", syntax: "elb", time: "request_creation_time", marks: start, duration: "the_three_timers"},
	{name: "alb", syntax: "elb", needs: "app", time: "time", marks: end, duration: "the_three_timers"},
	{name: "elb", syntax: "elb", time: "time", marks: start, duration: "the_three_timers"},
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
	{name: "csv", syntax: rows.Table},
}

func hasDecimals(durations []string) bool { return strings.Contains(strings.Join(durations, ""), ".") }

// isCaddySeconds tells Caddy's default from the milliseconds and nanoseconds that it can be set to write. Only
// seconds have nine decimals. With fewer, they are taken for seconds only if most requests would then be quick.
func isCaddySeconds(durations []string) bool {
	values := inUnit(durations, cell.Point, time.Second)
	return hasDecimals(durations) && len(values) > 0 && (values[len(values)/2] < 5*time.Second || slices.ContainsFunc(durations, nineDecimals.MatchString))
}

var nineDecimals = regexp.MustCompile(`\.\d{9}$`)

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
		case f.name == native && epochUnit(in.find(f.time).samples, cell.Point)%time.Second != 0:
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
		if names != "" && (field == none || (f.exact || in.Syntax == rows.JSON) && !slices.Contains(strings.Split(names, "|"), field.name)) {
			return false
		}
	}
	return f.fits == nil || f.fits(in.find(f.duration).samples)
}

// A sieve says why a row is not a task, or returns "" for one that is. It sees the rows in order.
type sieve func(*rows.Row) (reason string)

const partOfTask = "a part of another row"

// skipIf returns a sieve that goes by the value of one field, and keeps every row if there is no such field.
func skipIf(f *field, reason string, skips func(value string) bool) sieve {
	return func(row *rows.Row) string {
		if f != none && skips(f.of(row)) {
			return reason
		}
		return ""
	}
}

// only keeps the rows in which a field has a value, or a dotted name under it.
func only(name, value string) func(input) sieve {
	return func(in input) sieve {
		return skipIf(in.find(name), rows.NotRequest, func(text string) bool { return !strings.EqualFold(text, value) && !strings.HasPrefix(text, value+".") })
	}
}

func envoyRequests(in input) sieve {
	return skipIf(in.find("protocol|method|path"), rows.Connection, cell.Missing)
}

// rootSpans reads a table of spans. It keeps those with no parent, unless the sample shows that all have one.
func rootSpans(in input) sieve {
	parent, isChild := in.find(parentSpan), func(id string) bool { return !cell.Missing(strings.Trim(id, "0")) }
	hasRoots := slices.ContainsFunc(in.Sample, func(row rows.Row) bool { return !isChild(parent.of(&row)) })
	return skipIf(parent, partOfTask, func(id string) bool { return hasRoots && isChild(id) })
}

// slurmJobs leaves out the steps of jobs, such as 700.batch, and the jobs that have not run to an end.
func slurmJobs(in input) sieve {
	id, from, to := in.find("JobID|JobIDRaw"), in.find("Start"), in.find("End")
	return func(row *rows.Row) string {
		if job, _, isStep := strings.Cut(id.of(row), "."); isStep && strings.Trim(job, "0123456789_+") == "" {
			return partOfTask
		}
		if times := from.of(row) + to.of(row); strings.Contains(times, "Unknown") || strings.Contains(times, "None") {
			return "a job that has not started, or not ended"
		}
		return ""
	}
}

// jmeterSamples leaves out a sample's redirects and embedded resources, which follow it under its label and a
// number, or under their address. It also leaves out the rows that sum up a transaction, if its samples are there.
func jmeterSamples(in input) sieve {
	type sample struct {
		thread, label string
		from, to      float64
		isSum         bool
	}
	thread, label, stamp, elapsed, message := in.find("threadName"), in.find("label"), in.find("timeStamp"), in.find("elapsed"), in.find("responseMessage")
	read := func(row *rows.Row) sample {
		s := sample{thread: thread.of(row), label: label.of(row), isSum: strings.HasPrefix(message.of(row), "Number of samples in transaction")}
		if from, err := cell.Point.Number(stamp.of(row)); err == nil { // with dates, the labels alone must tell
			length, _ := cell.Point.Number(elapsed.of(row))
			s.from, s.to = from, from+length
		}
		return s
	}
	const slack = 5 // milliseconds, since JMeter reads its clock separately for each
	holds := func(a, b sample) bool { return a.thread == b.thread && a.from-slack <= b.from && b.to <= a.to+slack }
	sumsHaveParts := slices.ContainsFunc(in.Sample, func(row rows.Row) bool {
		sum := read(&row)
		return sum.isSum && slices.ContainsFunc(in.Sample, func(row rows.Row) bool { return holds(sum, read(&row)) && !read(&row).isSum })
	})
	last := map[string]sample{}
	return func(row *rows.Row) string {
		s := read(row)
		parent, found := last[s.thread]
		number, isNamedAfter := strings.CutPrefix(s.label, parent.label+"-")
		isAddress := strings.Contains(s.label, "://") && !strings.Contains(parent.label, "://")
		if s.isSum && sumsHaveParts {
			return "the sum of other rows"
		} else if found && holds(parent, s) && (isAddress || isNamedAfter && strings.Trim(number, "0123456789-") == "") {
			return partOfTask
		}
		last[s.thread] = s
		return ""
	}
}
