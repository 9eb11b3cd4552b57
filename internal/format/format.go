// Package format prints figures and tables alike in every command and report.
package format

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Grouped is [fmt.Sprintf], with commas between the thousands of numbers.
func Grouped(format string, args ...any) string {
	return message.NewPrinter(language.English).Sprintf(format, args...)
}

// Amount keeps three digits, or all of the whole part.
func Amount(x float64) string {
	if math.Abs(x) >= 100 {
		return Grouped("%.0f", x)
	}
	return strconv.FormatFloat(Round(x, 3), 'f', -1, 64)
}

// Round returns the number that x is printed as, to so many significant digits.
func Round(x float64, digits int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64) // it reads what it wrote
	return rounded
}

// Share is a percentage, rounded down so that a near miss never reads as the goal.
func Share(share float64, decimals int) string {
	scale := math.Pow10(decimals)
	return fmt.Sprintf("%.*f%%", decimals, math.Floor(100*share*scale+1e-6)/scale)
}

// Printable escapes whatever in a user's text could move a terminal's cursor or reorder a line, as Go source would.
func Printable(text string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if quoted := strconv.QuoteToGraphic(text[:size]); r == '"' || r == '\\' {
			out.WriteRune(r)
		} else {
			out.WriteString(quoted[1 : len(quoted)-1])
		}
		text = text[size:]
	}
	return out.String()
}

// Table aligns numeric columns to the right and others to the left, which text/tabwriter cannot mix.
// A row of one cell is a heading, and widens no column.
func Table(rows [][]string, numeric func(column int) bool) string {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			if len(row) > 1 {
				widths[i] = max(widths[i], utf8.RuneCountInString(cell))
			}
		}
	}
	var table strings.Builder
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			if cells[i] = fmt.Sprintf("%-*s", widths[i], cell); numeric(i) {
				cells[i] = fmt.Sprintf("%*s", widths[i], cell)
			}
		}
		table.WriteString(strings.TrimRight(strings.Join(cells, "  "), " ") + "\n")
	}
	return table.String()
}
