package catalogue

import "skillforest/internal/subnet/challenge/prism"

func init() { challenges["prism"] = prism.New }
