package window

func (t Timings) WithSquares(squares float64) Timings {
	t.squares = squares
	return t
}
