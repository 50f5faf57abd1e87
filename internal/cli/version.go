package cli

import (
	"runtime"
	"runtime/debug"
)

// version may be set at link time with -X.
var version = "0.1.0-dev"

func (a *app) version() error {
	commit := ""
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			if s.Key == "vcs.revision" {
				commit = s.Value
			}
		}
	}
	if a.json {
		return a.printJSON(map[string]string{"version": version, "commit": commit, "go": runtime.Version()})
	}
	if commit != "" {
		a.say("skillforest %s (%.12s)", version, commit)
	} else {
		a.say("skillforest %s", version)
	}
	return nil
}
