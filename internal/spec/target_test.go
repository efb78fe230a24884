package spec

import "testing"

func TestTarget(t *testing.T) {
	for text, want := range map[string]SSH{"10.0.0.5": {Address: "10.0.0.5"}, "me@corp@rack1:2222": {Address: "rack1", Port: 2222, User: "me@corp"}} {
		if got, err := ParseTarget(text); got != want || err != nil {
			t.Errorf("%q gave %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "a:0", "a:x", "-oProxyCommand=x", "$(id)@a", "fd00::1"} {
		if _, err := ParseTarget(text); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}
