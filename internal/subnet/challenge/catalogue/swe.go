package catalogue

import "skillforest/internal/subnet/challenge/swe"

func init() { challenges["swe"] = swe.New }
