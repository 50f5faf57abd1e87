//go:build !linux

package early

func WithSlack(start func() error) error { return start() }

func dropSlack() {}
