package report

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidepool/tidepool/internal/format"
)

const (
	textWidth = 100
	missMark  = "✗"
)

// WriteText writes the report without its charts.
func (r Report) WriteText(w io.Writer) error {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n\n%s\n", r.Verdict(), strings.TrimPrefix(format.Printable(r.Name)+": "+r.subject(), ": "))
	for _, s := range r.sections() {
		if s.PageOnly {
			continue
		}
		if s.Title != "" {
			fmt.Fprintf(&b, "\n%s\n%s\n", s.Title, strings.Repeat("─", len(s.Title)))
		}
		for _, p := range s.Parts {
			if text := p.text(); text != "" {
				b.WriteString("\n" + text)
			}
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func (p part) text() string {
	switch {
	case p.Table != nil:
		return p.Table.text()
	case p.Warning != "":
		return wrap("! ", p.Warning)
	case p.Code != "":
		return "    " + strings.ReplaceAll(printable(p.Code), "\n", "\n    ") + "\n"
	}
	var text strings.Builder
	for _, item := range p.List {
		text.WriteString(wrap("- ", item))
	}
	return wrap("", p.Text+p.Aside) + text.String()
}

// wrap breaks text into lines that hang from a bullet.
func wrap(bullet, text string) string {
	var b strings.Builder
	column := 0
	for word := range strings.FieldsSeq(printable(text)) {
		gap := " "
		if column == 0 {
			gap = bullet
		} else if column+1+utf8.RuneCountInString(word) > textWidth {
			b.WriteByte('\n')
			gap, column = strings.Repeat(" ", len(bullet)), 0
		}
		b.WriteString(gap + word)
		column += len(gap) + utf8.RuneCountInString(word)
	}
	if column > 0 {
		b.WriteByte('\n')
	}
	return b.String()
}

// printable is [format.Printable] for text with lines and tabs of its own.
func printable(text string) string {
	return betweenBreaks.ReplaceAllStringFunc(text, format.Printable)
}

var betweenBreaks = regexp.MustCompile(`[^\n\t]+`)

func (t *table) text() string {
	lines, indent := [][]string{t.Head}, ""
	for _, r := range t.Rows {
		if r.Cells == nil {
			lines, indent = append(lines, []string{r.Name}), "  "
			continue
		}
		line := slices.Concat([]string{indent + r.Name}, r.Cells, []string{r.Detail})
		if r.Misses {
			line[1] = missMark + " " + line[1]
		}
		lines = append(lines, line)
	}
	return format.Table(lines, func(column int) bool { return column > 0 && column < len(t.Head) })
}
