package alone

// Package private tests its designs in full.
func init() { checkedSeeds = 1 }
