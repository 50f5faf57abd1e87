package agent

// A FatalError is a fault of the harness that every episode will meet until the
// user changes something. It stops the run.
type FatalError struct{ Reason string }

func (e *FatalError) Error() string { return e.Reason }
