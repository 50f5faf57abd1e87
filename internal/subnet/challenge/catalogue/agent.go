package catalogue

import "skillforest/internal/subnet/challenge/agent"

func init() { challenges["agent"] = agent.New }
