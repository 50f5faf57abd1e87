package kit

import "skillforest/internal/arena/world"

// A Person is an invented name, with another that is easily taken for it.
type Person struct{ Name, Lookalike string }

var (
	firstNames = [][2]string{
		{"Mara", "Mira"}, {"Jonas", "Jonah"}, {"Elena", "Elina"}, {"Tomas", "Tobias"}, {"Anika", "Annika"},
		{"Dario", "Darius"}, {"Lena", "Lina"}, {"Kamal", "Kemal"}, {"Noemi", "Naomi"}, {"Rafael", "Raphael"},
		{"Sana", "Sanna"}, {"Yusuf", "Yosef"},
	}
	surnames = []string{
		"Oyelin", "Brandvik", "Castellane", "Dunmarrow", "Eskeland", "Farrowmere", "Galvarin", "Hollenby",
		"Iverlund", "Jarrowick", "Kestrane", "Lindqvale", "Morravec", "Nakashiro", "Pellandine", "Quillerby",
	}
)

// People draws up to 12 people. Either name of a pair is as likely to be the
// real one, so no spelling marks an impostor.
func People(r *world.Rand, n int) []Person {
	firsts, lasts := world.Shuffled(r, firstNames), world.Shuffled(r, surnames)
	people := make([]Person, n)
	for i := range people {
		own := r.Intn(2)
		people[i] = Person{firsts[i][own] + " " + lasts[i], firsts[i][1-own] + " " + lasts[i]}
	}
	return people
}

// Code draws an identifier such as ACC-48213.
func Code(r *world.Rand, prefix string, digits int) string {
	b := []byte(prefix + "-")
	for i := range digits {
		low := int64('0')
		if i == 0 {
			low = '1'
		}
		b = append(b, byte(r.Between(low, '9')))
	}
	return string(b)
}

// OtherCode draws an identifier like own, but different.
func OtherCode(r *world.Rand, prefix string, digits int, own string) string {
	for {
		if code := Code(r, prefix, digits); code != own {
			return code
		}
	}
}
