package verify

import "testing"

func TestAnswersForAZonesSOA(t *testing.T) {
	const server = "Server:\t\t10.96.0.10\nAddress:\t10.96.0.10:53\n\n"
	for output, want := range map[string]string{
		server + "** server can't find corp.example.: SERVFAIL\n\n":                                  "SERVFAIL",
		server + "Non-authoritative answer:\ncorp.example\n\torigin = NS.test\n\tserial = 7\n":       "the SOA of ns.test",
		server + "Non-authoritative answer:\n\n":                                                     "no record",
		"nslookup: read: Connection refused\n;; connection timed out; no servers could be reached\n": silence,
		"nslookup: can't connect to remote host (10.0.0.1): Network is unreachable\n":                silence,
	} {
		if got := soaAnswer(output); got != want {
			t.Errorf("%q is %q, not %q", output, got, want)
		}
	}
}
