package reward

// An Offence is the part of its credibility that a validator keeps after it.
type Offence Rate

const (
	// Skipped is a round that it owed, and that does not count.
	Skipped = Offence(90 * one / 100)
	// FalseDispute is a claim of forgery that the evidence refutes.
	FalseDispute = Offence(one / 2)
	// Colluded is a part in a Collusion.
	Colluded = Offence(one / 2)
	// Forged is a round that is proved false, or whose evidence is withheld. Were
	// the second cheaper, every forger would choose it.
	Forged = Offence(0)
)

// Credibility is a validator's. A new one's is full.
func (s *State) Credibility(validator string) Rate {
	if v, known := s.Validators[validator]; known {
		return v.Credibility
	}
	return one
}

// Charge lowers a validator's credibility.
func (s *State) Charge(validator string, o Offence) {
	if s.Owners == nil { // before the first round, as in start
		s.Owners, s.Validators = map[string]Owner{}, map[string]Validator{}
	}
	v, known := s.Validators[validator]
	if !known {
		v = Validator{Credibility: one, LastRound: -1}
	}
	v.Credibility = v.Credibility.Times(Rate(o))
	s.Validators[validator] = v
}
