package enroll

import (
	"reflect"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/capi/api"
	"github.com/slipway-k8s/slipway/internal/spec"
)

func TestSilentHostsAreReachedAsTheyWereEnrolled(t *testing.T) {
	now := time.Now()
	for _, login := range []spec.SSH{
		{Address: "rack1"}, {User: "ubuntu", Address: "192.0.2.1", Port: 2220}, {Address: "2001:db8::"}, {Address: "2001:db8::1:0", Port: 22},
	} {
		annotations := map[string]string{api.SSHAnnotation: targetOf(login)}
		targets, unknown := silentOf([]api.ByoHost{
			{ObjectMeta: metav1.ObjectMeta{Name: "moved", Annotations: annotations}},
			{ObjectMeta: metav1.ObjectMeta{Name: "connected", Annotations: annotations}, Status: api.HostStatus{Heartbeat: metav1.NewTime(now)}},
			{ObjectMeta: metav1.ObjectMeta{Name: "bare"}},
		}, now)
		if !reflect.DeepEqual(targets, []spec.Host{{Name: "moved", SSH: login}}) || len(unknown) != 1 || unknown[0].Name != "bare" {
			t.Errorf("%+v gives %+v and %+v", login, targets, unknown)
		}
	}
}
