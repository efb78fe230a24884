package facts

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strconv"
)

// The alarms that etcd raises. While either stands, it takes no write.
const (
	NoSpace = "NOSPACE"
	Corrupt = "CORRUPT"
)

// Alarm is one of etcd's. Member is 0 when etcd cannot tell which member is at fault.
type Alarm struct {
	Kind   string
	Member uint64
}

// EtcdStatus is what one member says of itself, and of the alarms of all.
type EtcdStatus struct {
	Member   uint64
	Version  string
	Revision int64
	// Bytes is the size of the database file. Quota is 0 before etcd 3.6, which is the first to report it.
	Bytes, Quota int64
	HasLeader    bool
	Alarms       []Alarm
}

// Has reports whether an alarm of a kind is raised.
func (s EtcdStatus) Has(kind string) bool {
	return slices.ContainsFunc(s.Alarms, func(a Alarm) bool { return a.Kind == kind })
}

var alarmText = regexp.MustCompile(`(?:memberID:\s*(\d+)\s+)?alarm:\s*(\w+)`)

// EtcdStatusOf reads the JSON of 'etcdctl endpoint status' for one member.
func EtcdStatusOf(text []byte) (EtcdStatus, error) {
	var endpoints []struct {
		Status struct {
			Header struct {
				Member   uint64 `json:"member_id"`
				Revision int64
			}
			DBSize, DBSizeQuota int64
			Version             string
			Leader              uint64
			Errors              []string
		}
	}
	if err := json.Unmarshal(text, &endpoints); err != nil || len(endpoints) == 0 {
		return EtcdStatus{}, errors.Join(errors.New("etcdctl printed no member's status"), err)
	}
	said := endpoints[0].Status
	return EtcdStatus{
		Member: said.Header.Member, Version: said.Version, Revision: said.Header.Revision,
		Bytes: said.DBSize, Quota: said.DBSizeQuota, HasLeader: said.Leader != 0, Alarms: AlarmsIn(said.Errors),
	}, nil
}

// AlarmsIn reads the errors of a member's status, which is where it tells them without a quorum.
func AlarmsIn(lines []string) (alarms []Alarm) {
	for _, line := range lines {
		if match := alarmText.FindStringSubmatch(line); match != nil {
			member, _ := strconv.ParseUint(match[1], 10, 64) // an ID of 0 is left out
			alarms = append(alarms, Alarm{match[2], member})
		}
	}
	return alarms
}
