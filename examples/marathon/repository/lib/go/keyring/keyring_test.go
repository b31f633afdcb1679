package keyring

import (
	"bytes"
	"testing"
)

func TestTheFirstKeyIsCurrentAndOlderOnesRemain(t *testing.T) {
	before, _ := Parse("k1:old-secret")
	t.Setenv("TURNSTILE_KEYS", "k2:new-secret,k1:old-secret")
	after, err := FromEnvironment()
	if err != nil || after.Current != "k2" {
		t.Fatalf("current key %q, error %v", after.Current, err)
	}
	if !bytes.Equal(before.MAC("k1", "text"), after.MAC("k1", "text")) {
		t.Error("k1 signs differently after the rotation")
	}
	if bytes.Equal(after.MAC("k1", "text"), after.MAC("k2", "text")) {
		t.Error("two keys sign alike")
	}
	if before.MAC("k2", "text") != nil {
		t.Error("an unknown key signs")
	}
}

func TestBadRingsAreRefused(t *testing.T) {
	for _, text := range []string{"", "only-a-secret", "k1:short", "k.1:old-secret", "k1:old-secret,k1:new-secret"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
