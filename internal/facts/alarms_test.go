package facts

import (
	"slices"
	"testing"
)

func TestAlarmsAreReadFromAMembersStatus(t *testing.T) {
	const text = `[{"Endpoint":"127.0.0.1:2379","Status":{"header":{"member_id":18446744073709551615,"revision":42},"version":"3.6.5",` +
		`"dbSize":3145728,"leader":7,
		"errors":["memberID:18446744073709551615 alarm:NOSPACE ","alarm:CORRUPT ","etcdserver: no leader"],"dbSizeQuota":2097152}}]`
	status, err := EtcdStatusOf([]byte(text))
	if err != nil || status.Member != 1<<64-1 || status.Revision != 42 || status.Bytes != 3<<20 || status.Quota != 2<<20 || status.Version != "3.6.5" ||
		!slices.Equal(status.Alarms, []Alarm{{NoSpace, 1<<64 - 1}, {Corrupt, 0}}) {
		t.Errorf("got %+v, %v", status, err)
	}
	if _, err := EtcdStatusOf([]byte("null")); err == nil {
		t.Error("a member that did not answer counts as one with no alarm")
	}
}
