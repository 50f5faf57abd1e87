package catalogue

import "skillforest/internal/subnet/challenge/bounty"

func init() { challenges[bounty.Slug] = bounty.New }
