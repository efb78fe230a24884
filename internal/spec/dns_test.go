package spec

import (
	"fmt"
	"testing"
)

func TestZonesAndNameServersAsUsersTypeThem(t *testing.T) {
	file := Parse("cluster.yaml", []byte(`{apiVersion: slipway/v1, kind: Cluster, name: t, hosts: [{name: a, address: 10.0.0.2, role: control-plane}],
  dns: {forward: [{zone: " Corp.Example. ", to: [" 10.0.0.53 ", "10.0.0.54:5353"]}]}}`))
	forward := file.DNS.Forward[0]
	if got := fmt.Sprint(file.Problems, forward.Zone, forward.Servers()); got != "[]corp.example[10.0.0.53:53 10.0.0.54:5353]" {
		t.Error(got)
	}
}
