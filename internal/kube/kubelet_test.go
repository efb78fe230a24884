package kube

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

func TestASilentKubeletComesWithTheAPIServersReason(t *testing.T) {
	for reason, cutOff := range map[string]bool{
		"http2: client connection lost":                        true,
		"dial tcp 10.0.0.2:10250: i/o timeout":                 true,
		"dial tcp 10.0.0.2:10250: connect: no route to host":   true,
		"dial tcp 10.0.0.2:10250: connect: connection refused": false,
		"remote error: tls: internal error":                    false,
	} {
		t.Run(reason, func(t *testing.T) {
			// The answer is that of the proxy in k8s.io/apimachinery/pkg/util/proxy.
			status := apierrors.NewServiceUnavailable("error trying to reach service: " + reason).Status()
			status.APIVersion, status.Kind = "v1", "Status"
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				w.WriteHeader(int(status.Code))
				if err := json.NewEncoder(w).Encode(status); err != nil {
					t.Error(err)
				}
			}))
			defer server.Close()
			api, err := clientOf(&rest.Config{Host: server.URL})
			if err != nil {
				t.Fatal(err)
			}
			_, err = api.KubeletSettings(t.Context(), "w1")
			if err == nil || !strings.Contains(err.Error(), reason) || IsCutOff(err) != cutOff {
				t.Errorf("the error should give the reason, and count as cut off: %t; it is %v", cutOff, err)
			}
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"}}
			if log, err := api.Log(t.Context(), pod, 1); err == nil || !strings.Contains(err.Error(), reason) || log != "" {
				t.Errorf("a pod's log should be empty, and its error give the reason; they are %q and %v", log, err)
			}
		})
	}
}
