package size

import "math"

const (
	// The budget covers the tasks that it takes to allow this many misses. It
	// has to span many bursts, and yet savings must not pile up for ever.
	budgetMisses = 8000
	// The recent rate of spending covers this many allowed misses, or this many delays if that is shorter.
	recentMisses = 100
	recentDelays = 300
	// A new pool acts as if it had been allowed priorMisses, and had priorReserve
	// of them left. So it starts with care, and does not overreact to its first misses.
	priorMisses  = 100
	priorReserve = 0.15
	// maxDebt is the most overspending that is remembered, as a share of the budget.
	maxDebt = 1.0 / 3
	// maxSavings is the same for savings beyond the reserve, so that a good week does not excuse a bad one.
	maxSavings = 0.2

	// The share of the budget to leave unspent is leastReserve, and enough for
	// one more of the worst recent run of misses, up to mostReserve in all.
	leastReserve = 0.1
	mostReserve  = 0.4
	// Misses within about runDelays of each other are one run. The worst is remembered
	// while runMemory times as many misses are allowed.
	runDelays = 4
	runMemory = 20
	// largeRun is the share of the budget from which a single run of misses endangers the goal.
	largeRun = 0.15
	// smallRun is the same once the budget is overspent.
	smallRun = 0.03

	// repayShare is the share of the budget within which a shortfall in the reserve should be made up.
	repayShare = 0.2
	// steering is the power of the cut in spending that this takes, by which the price rises.
	steering = 1.5
	// A shortfall that lasts moves the bias by biasRate for each budget's worth of tasks, up to mostBias.
	biasRate = 2
	mostBias = 2
	// The price stays within these powers of e of the model's own.
	minCaution = -2
	maxCaution = 10
)

// A budget prices a miss, in worker-seconds, so that the misses which the goal
// allows are spent where they save most. One price serves peaks and troughs alike.
type budget struct {
	allowed, missed float64
	spreadSeconds   float64 // the spread, summed over the same time
	recentAllowed   float64
	recent          float64 // misses lately, as a share of those allowed, up to 1
	run, worstRun   float64 // misses beyond those allowed

	shortfall float64 // −ln of the share of its misses that may be spent while the reserve is made up
	bias      float64 // the caution that this load has needed on average
}

// spend counts a step's tasks. Misses that no plan could have prevented are excused.
// At risk is how many would miss if a scheduled surge came at another time.
func (b *budget) spend(s *step, missShare, atRisk float64, excused bool) {
	allowed, missed := missShare*float64(s.Arrivals), float64(s.Late+s.Rejections)
	if excused {
		missed = 0
	}
	left := fade(allowed, budgetMisses)
	b.allowed = b.allowed*left + allowed
	b.spreadSeconds *= left
	lately := fade(allowed, recentMisses) * fade(s.seconds, recentDelays*s.delay)
	b.recentAllowed = b.recentAllowed*lately + allowed
	b.recent = min(1, b.recent*lately+missed/(b.recentAllowed+1))
	b.run = max(0, b.run*fade(s.seconds, runDelays*s.delay)+missed-allowed)
	b.worstRun = max(b.run, b.worstRun*fade(allowed, runMemory*b.worstRun+1))

	reserve := min(mostReserve, leastReserve+max(b.worstRun, atRisk)/b.whole())
	b.missed = clamp(b.missed*left+missed, b.allowed-(reserve+maxSavings)*b.whole(), b.allowed+maxDebt*b.whole())
	b.shortfall = -math.Log(max(0, 1-(reserve-b.unspent())/repayShare)) // infinite if not even missing none would do
	b.bias = clamp(b.bias+biasRate*clamp(b.shortfall, -1, 1)*allowed/b.whole(), minCaution, mostBias)
}

func (b *budget) whole() float64 { return b.allowed + priorMisses }

func (b *budget) unspent() float64 {
	return (b.allowed - b.missed + priorReserve*priorMisses) / b.whole()
}

// pay counts time in which workers were kept against the given spread.
func (b *budget) pay(spreadSeconds float64) { b.spreadSeconds += spreadSeconds }

// price returns what a miss is worth. At a price p the model expects spread/p
// misses a second, which gives the price that would just spend the budget. Caution
// corrects that by what was really spent. Ahead is the spread over the coming delay.
func (b *budget) price(ahead float64) float64 {
	if b.allowed == 0 {
		return 0
	}
	return (b.spreadSeconds + ahead) / b.allowed * math.Exp(b.caution())
}

func (b *budget) caution() float64 {
	// Once tasks have stopped missing, more workers would not repay a debt any sooner.
	return clamp(b.bias+steering*b.shortfall, minCaution, max(b.bias, maxCaution*b.recent))
}

// inDanger reports whether one more run of misses like the worst would break the goal.
func (b *budget) inDanger() bool {
	share := b.worstRun / b.whole()
	return share >= largeRun && b.allowed-b.missed < b.worstRun || share >= smallRun && b.unspent() <= 0
}

// forgetRuns stops guarding against the misses so far, whose cause has been found. They stay spent.
func (b *budget) forgetRuns() {
	b.recent, b.run, b.worstRun, b.bias = 0, 0, 0, min(0, b.bias)
}
