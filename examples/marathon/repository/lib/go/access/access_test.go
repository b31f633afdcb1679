package access

import "testing"

func TestAllows(t *testing.T) {
	scopes := []string{"billing:read", "sessions:*"}
	for needed, want := range map[string]bool{
		"billing:read":    true,
		"billing:write":   false,
		"billing:*":       false,
		"sessions:revoke": true,
		"sessions:*":      true,
		"sessions":        false,
		"admin":           false,
	} {
		if got := Allows(scopes, needed); got != want {
			t.Errorf("%s: got %v, want %v", needed, got, want)
		}
	}
}
