package rules

import (
	"fmt"
	"maps"
	"slices"

	"github.com/slipway-k8s/slipway/internal/facts"
)

func etcdAlarms(s Site) Findings {
	return OnAlarms(s.EtcdStatus, s.Managed && !s.OutsideEtcd && s.Live != nil)
}

// OnAlarms judges what etcd's members say, by host. applyMends is false where apply cannot run, or does not look after etcd.
func OnAlarms(statuses map[string]facts.EtcdStatus, applyMends bool) Findings {
	hosts := slices.Sorted(maps.Keys(statuses))
	raised := func(kind string) int {
		return slices.IndexFunc(hosts, func(name string) bool { return statuses[name].Has(kind) })
	}
	// Clearing one alarm clears both, so the graver one comes alone.
	if at := raised(facts.Corrupt); at >= 0 {
		return Findings{corruptMember(statuses, hosts, statuses[hosts[at]].Alarms)}
	}
	at := raised(facts.NoSpace)
	if at < 0 {
		return nil
	}
	status := statuses[hosts[at]]
	finding := place{subject: "etcd"}.finding(Error, "etcd-alarm",
		fmt.Sprintf("etcd has raised its NOSPACE alarm, so the cluster takes no write. Its database on %s has %d MiB.", hosts[at], status.Bytes>>20),
		runApply+", which compacts and defragments etcd and clears the alarm. It deletes no object, and says so if the data needs a larger quota.")
	if !applyMends {
		finding.Fix = "Compact and defragment etcd, and clear the alarm. That deletes no object. " +
			"If the alarm returns, give each member a larger --quota-backend-bytes."
		finding = finding.On(hosts[at]).run("etcdctl compaction --physical --command-timeout=15m %d; "+
			"etcdctl defrag --cluster --command-timeout=15m && etcdctl alarm disarm", status.Revision)
	}
	return Findings{finding}
}

func corruptMember(statuses map[string]facts.EtcdStatus, hosts []string, alarms []facts.Alarm) Finding {
	finding := place{subject: "etcd"}.finding(Error, "etcd-alarm", "etcd has raised its CORRUPT alarm, so the cluster takes no write.",
		"No majority of members is known to be sound. Run 'slipway restore' with a backup or a snapshot.")
	alarms = slices.DeleteFunc(slices.Clone(alarms), func(a facts.Alarm) bool { return a.Kind != facts.Corrupt })
	corrupt := slices.IndexFunc(hosts, func(name string) bool { return statuses[name].Member == alarms[0].Member })
	if len(alarms) > 1 || corrupt < 0 || len(hosts) < 3 {
		return finding
	}
	finding.Message += " The data on " + hosts[corrupt] + " differs from that of the other members."
	finding.Fix = fmt.Sprintf("Remove that member and clear the alarm. Then run 'slipway reset %s' and 'slipway apply', which joins it with a sound copy.",
		hosts[corrupt])
	// If that member was the leader, the first try is lost in the election.
	return finding.On(hosts[(corrupt+1)%len(hosts)]).run("etcdctl member remove %x && { etcdctl alarm disarm || etcdctl alarm disarm; }", alarms[0].Member)
}
