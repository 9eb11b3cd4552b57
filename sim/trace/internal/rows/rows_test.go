package rows

import (
	"encoding/csv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLineEndsMayStraddleReads(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", "\r"} {
		for _, length := range []int{bufferSize - 2, bufferSize - 1, bufferSize, maxLine} {
			want := []string{strings.Repeat("x", length), "", "last"}
			in := newLines(iotest.HalfReader(strings.NewReader(strings.Join(want, end))))
			var got []string
			for in.next() {
				got = append(got, in.Text())
			}
			require.NoError(t, in.err())
			assert.Equal(t, want, got)
		}
	}
}

func TestLongArrayIsSampledFromItsHead(t *testing.T) {
	const n = 100_000
	in, err := Open(strings.NewReader("\n ["+strings.Repeat(`{"time": 1, "took": 2},`+"\n", n)+"{}]"), Hints{Memory: 1 << 30, Keep: func(string) bool { return true }})
	require.NoError(t, err)
	assert.Equal(t, []string{"time", "took"}, in.Fields)
	last := 0
	require.NoError(t, in.Each(func(r *Row) error { last = r.Line; return nil }))
	assert.Equal(t, n+2, last)
}

func TestLoopOfParentsEnds(t *testing.T) {
	tree := spanTree{"a": {parent: "b"}, "b": {parent: "a"}}
	assert.False(t, tree.isInside(&span{parent: "a"}, func(string) bool { return false }))
}

// FuzzSplit checks that tidy changes the cells of no valid line.
func FuzzSplit(f *testing.F) {
	f.Add(`a,"b ""c"", d",,"e"`)
	f.Add(`"a,",x,"{""b"":1,""c"":2}"`)
	f.Fuzz(func(t *testing.T, line string) {
		line = strings.Join(strings.Fields(strings.ToValidUTF8(line, "?")), "") // split trims spaces
		if want, err := csv.NewReader(strings.NewReader(line)).Read(); err == nil {
			require.Equal(t, want, split(line, ','))
		}
	})
}

// FuzzLines holds lines to a plain split of the whole text.
func FuzzLines(f *testing.F) {
	f.Add("a\r\nb\rc\n\nd")
	f.Fuzz(func(t *testing.T, text string) {
		var got strings.Builder
		in := newLines(strings.NewReader(text))
		for in.next() {
			got.WriteString(in.Text() + "\n")
		}
		want := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
		require.Equal(t, strings.TrimSuffix(want, "\n"), strings.TrimSuffix(got.String(), "\n"))
	})
}

// FuzzLogs checks that no layout makes up a time that its line does not hold.
func FuzzLogs(f *testing.F) {
	f.Add(`a - - [14/Mar/2026:10:00:00 +0000] "GET / HTTP/1.1" 200 5 "-" "a \"b\"" 91 rt=0.100 [up] 12ms 1773482400.100`)
	f.Add(`[2026-03-14T10:00:00.100Z] "GET / HTTP/1.1" 200 - via_upstream - "-" 0 5 12 11 "-"`)
	f.Add(`haproxy[8]: a [14/Mar/2026:10:00:00.100] f b/s 0/5/1/-1/+30 504 0 {h}`)
	f.Add(`h2 2026-03-14T10:00:00.100000Z lb c t 0.001 0.002 -1 200 200 1 2 "GET /" "a" - - tg "r" "d" "c" 1 2026-03-14T10:00:00.000000Z`)
	f.Fuzz(func(t *testing.T, line string) {
		for _, layout := range layouts {
			row := Row{Text: line, cells: make([]string, len(layout.fields))}
			if line != "" && layout.parser(line)(&row) {
				require.Contains(t, colour.ReplaceAllString(line, "")+strings.ReplaceAll(line, "\t", " "), row.cells[0])
			}
		}
	})
}
