package api

import (
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"turnstile/lib/go/keyring"
	"turnstile/lib/go/sqlite/sqlitetest"
)

func TestLogin(t *testing.T) {
	ring, _ := keyring.Parse("k2:new-secret")
	handler := New(sqlitetest.Seeded(t), ring, time.Now)
	for _, c := range []struct {
		key, path string
		status    int
		body      string
	}{
		{"acme-ada", "/login", 200, `"format":"v2","token":"v2.k2.`},
		{"acme-ada", "/login?scope=billing:read&scope=sessions:read", 200, `"v2.k2.`},
		{"acme-bob", "/login?scope=billing:read&scope=billing:write", 403, "lacks the scope billing:write"},
		{"acme-eve", "/login", 401, "unknown key"},
		{"acme-ada", "/refresh", 403, "malformed"},
	} {
		request, got := httptest.NewRequest("POST", c.path, nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+c.key)
		handler.ServeHTTP(got, request)
		if got.Code != c.status || !strings.Contains(got.Body.String(), c.body) {
			t.Errorf("%s %s: got %d %s", c.key, c.path, got.Code, got.Body)
		}
	}
}
