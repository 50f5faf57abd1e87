package catalogue

import "skillforest/internal/subnet/challenge/data"

func init() { challenges["data"] = data.New }
