// Package access decides what a token's bearer may do.
package access

var ranks = map[string]int{"viewer": 1, "member": 2, "admin": 3}

// Allows reports whether the role is at least the needed one.
func Allows(role, needed string) bool {
	return ranks[needed] > 0 && ranks[role] >= ranks[needed]
}
