package reward

import (
	"encoding/json"
	"maps"
	"slices"
)

// ByValidator holds a figure for each of some validators, and is an object in JSON.
// Every seat has several in every round, and as maps they would be most of a replay's cost.
type ByValidator[T any] []figure[T]

type figure[T any] struct {
	validator string
	value     T
}

// find gives a validator's figure, or nil. It looks first at the place that is likely.
func (b ByValidator[T]) find(validator string, likely int) *T {
	if likely < len(b) && b[likely].validator == validator {
		return &b[likely].value
	}
	for i := range b {
		if b[i].validator == validator {
			return &b[i].value
		}
	}
	return nil
}

// at is find, but adds a figure that is missing.
func (b *ByValidator[T]) at(validator string, likely int) *T {
	if value := b.find(validator, likely); value != nil {
		return value
	}
	*b = append(*b, figure[T]{validator: validator})
	return &(*b)[len(*b)-1].value
}

func (b ByValidator[T]) MarshalJSON() ([]byte, error) {
	object := make(map[string]T, len(b))
	for _, f := range b {
		object[f.validator] = f.value
	}
	return json.Marshal(object)
}

func (b *ByValidator[T]) UnmarshalJSON(data []byte) error {
	var object map[string]T
	err := json.Unmarshal(data, &object)
	*b = nil
	for _, validator := range slices.Sorted(maps.Keys(object)) {
		*b = append(*b, figure[T]{validator, object[validator]})
	}
	return err
}
