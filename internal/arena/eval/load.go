package eval

import (
	"context"
	"fmt"

	"skillforest/internal/arena/agent/deployed"
	"skillforest/internal/arena/image"
	"skillforest/internal/arena/submission"
)

// Load reads whatever an argument names: a package, a built-in agent, an image or
// an address.
func Load(ctx context.Context, arg string) (*submission.Submission, error) {
	switch {
	case deployed.Is(arg):
		u, err := deployed.Parse(arg)
		if err != nil {
			return nil, err
		}
		return submission.Foreign(deployed.Name(u), submission.FormURL, u.String()), nil
	case image.Is(arg):
		img, err := image.Open(ctx, arg)
		if err != nil {
			return nil, err
		}
		if len(img.Command) == 0 {
			return nil, fmt.Errorf("image %s has no ENTRYPOINT or CMD; give it one, or name it as the image of an agent.toml", arg)
		}
		s := submission.Foreign(img.Name, submission.FormImage, img.ID)
		s.Image, s.Command = arg, img.Command
		return s, nil
	}
	return submission.Load(arg)
}

// NeedsModel reports whether the submission cannot run without one.
func NeedsModel(s *submission.Submission) bool {
	return s.Kind == submission.Skill || s.Builtin == "base"
}

// MayUseModel reports whether the submission can reach the run's model.
func MayUseModel(s *submission.Submission) bool { return s.Builtin == "" || NeedsModel(s) }
