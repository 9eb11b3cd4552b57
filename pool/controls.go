package pool

// Stats adds loans, and the jobs that wait in brokers, to the core's.
func (d *driver) Stats() Stats {
	p := (*Pool)(d)
	s := p.core.Stats()
	p.core.Lock()
	defer p.core.Unlock()
	s.Lent, s.Borrowed = p.lent, p.borrowed
	s.Busy = min(s.Workers, s.Busy+max(0, p.core.OnLoan-p.fetching))
	if s.Queued > 0 && p.consumed { // jobs in a broker may go to another consumer, and a total must not fall
		own := p.core.ReadLocked()
		counted, _ := p.inBrokersLocked()
		s.Submitted, s.Queued = own.Arrivals, own.Queued+counted
	}
	return s
}

// Reconfigure refuses a Max that there are no threads for.
func (d *driver) Reconfigure(cfg Config) (err error) {
	d.core.Lock()
	if !d.core.ClosedLocked() {
		err = (*Pool)(d).reserveThreadsLocked(cfg.Max)
	}
	d.core.Unlock()
	if err != nil {
		return err
	}
	return d.core.Reconfigure(cfg)
}

func (d *driver) SetPaused(paused bool) error { return d.core.SetPaused(paused) }
