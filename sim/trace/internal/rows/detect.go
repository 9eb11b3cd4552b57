package rows

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidepool/tidepool/sim/trace/internal/cell"
)

func detect(head string, hints Hints) (*Input, error) {
	if len(head) <= maxLine && strings.TrimSpace(head) == "" {
		return nil, ErrEmpty
	}
	if in, err := detectDocument(head, hints); hints.Pattern == nil && in != nil {
		return in, err
	}
	if len(head) > maxLine {
		if head = head[:strings.LastIndexAny(head, "\r\n")+1]; head == "" {
			return nil, &LineError{1, errLongLine}
		}
	}
	lines := sample(byLine(0, func(*Row) {}), head)
	if len(lines) == 0 {
		return nil, errors.New("the first mebibyte is blank")
	}
	if hints.Pattern != nil {
		if in := patternLayout(userSyntax, "", hints.Pattern, hints.IsDuration).detect(head); len(in.Sample) > 0 {
			return in, nil
		}
		return nil, fmt.Errorf("--pattern finds no task in the first lines, such as %#.200q", lines[len(lines)/2].Text)
	}
	// A log's line, such as "started" or a query's "id, time, name", can be mistaken for a header. And PostgreSQL's CSV may have been given one.
	table := detectTable(head, hints)
	wide := len(table.Fields) > 1 && len(table.Sample) > 0 && len(table.Sample[0].cells) > 1
	if wide && holdsTime(table.Sample[0].cells, table.Fields, hints.IsTime, isValue) && !slices.Contains(table.Fields, "error_severity") {
		return table, nil
	}
	if log := detectLog(head, len(lines), hints); len(log.Sample) > 0 {
		return log, nil
	}
	if wide || table.Fields != nil && (len(table.Sample) == 0 || isValue(table.Sample[0].Cell(0))) {
		return table, nil
	}
	return nil, notUnderstood(lines)
}

// detectLog returns the reading that fits the most lines of a log. Where several programs share
// the log, the filter chooses among them.
func detectLog(head string, lines int, hints Hints) *Input {
	all := strings.Split(head, "\n")
	kept := slices.DeleteFunc(slices.Clone(all), func(line string) bool { return !hints.Keep(line) && !strings.HasPrefix(line, "#") })
	if len(kept) < len(all) && len(kept) > 0 {
		if in := detectLog(strings.Join(kept, "\n"), min(lines, len(kept)), hints); len(in.Sample) > 0 {
			return in
		}
	}
	best := &Input{}
	for _, layout := range layouts {
		if in := layout.detect(head); in.filled(0) > best.filled(0) { // the first field is the time
			best = in
		}
	}
	// Many logs hold some JSON or pairs, so these must be common, and give far more tasks than a known layout.
	most := 2 * len(best.Sample)
	for _, in := range []*Input{detectJSONLines(head), detectLogfmt(head)} {
		tasks := min(in.count(hints.IsTime), in.count(hints.IsDuration))
		if 10*len(in.Sample) >= lines && in.Fields != nil && (tasks > most || len(best.Sample) == 0) {
			best, most = in, tasks
		}
	}
	return best
}

// count returns how many sampled rows have the commonest of the chosen fields.
func (in *Input) count(chosen func(name string) bool) (most int) {
	for field, name := range in.Fields {
		if chosen(name) {
			most = max(most, in.filled(field))
		}
	}
	return most
}

func (in *Input) filled(field int) (n int) {
	for i := range in.Sample {
		if in.Sample[i].Cell(field) != "" {
			n++
		}
	}
	return n
}

// notUnderstood gives the advice that fits a typical line.
func notUnderstood(lines []Row) error {
	first, line := lines[0].Text, lines[len(lines)/2].Text
	_, cells := widestSplit(line)
	switch flaw := objectFlaw(first); {
	case strings.ContainsRune(first+line, 0):
		return errors.New("the file is neither text, nor text compressed with gzip or zstd")
	case strings.HasPrefix(first, "{") && flaw != "":
		return fmt.Errorf("the first row %s", flaw)
	case len(slices.DeleteFunc(cells, func(text string) bool { return !isValue(text) })) > 1:
		return fmt.Errorf("found no header with a time column in a table that begins %.100q: "+
			"name the column, or number it if there is no header, with --time-column", first)
	}
	return errors.New("found no known log format: " + AdvisePattern(lines))
}

var (
	anyTime = regexp.MustCompile(`(?:[A-Z][a-z]{2} +\d+|\d[\w/.-]{5,})[ T:]\d+:\d\d:\d\d(?:[.,]\d+)?(?:Z| ?[-+]\d\d:?\d\d)?`)
	// anyDuration matches up to three words, and then a duration with its unit.
	anyDuration = regexp.MustCompile(`((?:\b\p{Ll}+ ){0,2}\pL*[ =:(]+)((?:\d+[hm] ?)*\d[\d.,]* ?(?:[nuµm]?s|secs?|seconds)\b)`)
	varying     = regexp.MustCompile(`\d+|[A-Z][a-z]{2}`)
)

// AdvisePattern quotes a line that was not understood, with a pattern that reads it if one can be made. Of the
// wordings of a duration, it takes one that is both common and long, since a task outlasts its parts.
func AdvisePattern(lines []Row) string {
	line, pattern, best := lines[len(lines)/2].Text, "and a regular expression with the groups (?P<time>...) and (?P<duration>...)", 0.0
	count, seconds := map[string]float64{}, map[string]float64{}
	for _, row := range lines {
		date := strings.Join(strings.Fields(anyTime.FindString(row.Text)), " ")
		for _, found := range anyDuration.FindAllStringSubmatch(row.Text, -1) {
			words := found[1]
			d, _ := cell.Point.Duration(found[2], 0)
			if count[words], seconds[words] = count[words]+1, seconds[words]+d.Seconds(); date != "" && count[words]*seconds[words] > best {
				spelling := strings.ReplaceAll(varying.ReplaceAllString(regexp.QuoteMeta(date), `\w+`), " ", " +")
				line, best = row.Text, count[words]*seconds[words]
				pattern = fmt.Sprintf(`'(?P<time>%s).*?%s(?P<duration>(?:\d+[hm] ?)*[\d.,]+ ?[a-zµ]+)'`, spelling, regexp.QuoteMeta(words))
			}
		}
	}
	return fmt.Sprintf("describe lines such as %#.200q with --pattern %s", line, pattern)
}
