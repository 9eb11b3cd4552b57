package rows

import (
	"strings"
	"time"

	"github.com/tidepool/tidepool/sim/trace/internal/cell"
)

// The fields of the common and combined log formats. Servers add their own after the user agent.
// Those are known by how they are written, and also by position, as extra1 and so on.
const (
	combinedTime        = iota
	combinedMsec        // nginx's time to the millisecond
	combinedRequestTime // nginx's seconds, with three decimals
	combinedUpstream    // ingress-nginx's name in brackets
	combinedDuration    // Traefik's "12ms"
	combinedInteger     // the only whole number, as Apache writes %D and %T
	combinedExtra
)

var combinedFields = []string{
	"time", "msec", "request_time", "proxy_upstream_name", "duration", "%D or %T",
	"extra1", "extra2", "extra3", "extra4", "extra5", "extra6", "extra7", "extra8", "extra9",
}

func parseCombined(line string, row *Row) bool {
	date, rest := bracketedDate(line)
	request := strings.IndexByte(string(rest), '"')
	if request < 0 {
		return false
	}
	rest = rest[request:]
	rest.skip(1)
	status, size := rest.word(), rest.word()
	// Envoy's lines differ only in having flags, usually "-", in the place of the size.
	if len(status) != 3 || !isInteger(status) || !isInteger(size) && (size != "-" || isISODate(date)) {
		return false
	}
	row.cells[combinedTime] = date
	afterAgent := rest
	if _, quoted := afterAgent.next(); quoted {
		if _, quoted = afterAgent.next(); quoted {
			rest = afterAgent
		}
	}
	parseExtras(rest, row.cells)
	return true
}

func parseExtras(rest words, cells []string) {
	integers, labelled := 0, false
	for i := combinedExtra; rest != ""; i++ {
		value, quoted := rest.next()
		label := ""
		if j := strings.IndexByte(value, '='); j >= 0 && !quoted {
			label, value = value[:j], strings.Trim(value[j+1:], `"`)
		}
		if i < len(cells) {
			cells[i] = value
		}
		switch {
		case label == "rt" || label == "request_time":
			labelled = true
			if cells[combinedRequestTime] = ""; isMillis(value) {
				cells[combinedRequestTime] = value
			}
		case isEpoch(value):
			cells[combinedMsec] = value
		case isMillis(value):
			if !labelled && clearlyLonger(value, cells[combinedRequestTime]) {
				cells[combinedRequestTime] = value
			}
		case isInteger(value) && label == "":
			integers++
			cells[combinedInteger] = value
		case strings.HasPrefix(value, "["):
			cells[combinedUpstream] = value
		case strings.HasSuffix(value, "ms") && isInteger(strings.TrimSuffix(value, "ms")):
			cells[combinedDuration] = value
		}
	}
	if integers > 1 {
		cells[combinedInteger] = ""
	}
}

// clearlyLonger reports whether a timer is clearly longer than an earlier one on its line. The whole request's
// spans the upstream timers and usually comes first, but a coarser clock can put them a tick above it.
func clearlyLonger(timer, earlier string) bool {
	if earlier == "" {
		return true
	}
	const tick = 4 * time.Millisecond
	a, _ := cell.Point.Duration(timer, time.Second) // one that is out of range counts as zero
	b, _ := cell.Point.Duration(earlier, time.Second)
	return a-tick > b
}
