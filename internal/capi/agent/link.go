package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"github.com/google/renameio/v2/maybe"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/slipway-k8s/slipway/internal/capi/api"
)

// tokenLife is how long a host can be off before it must be enrolled again. An API server may grant less.
const tokenLife = 90 * 24 * time.Hour

// link is the way to the management cluster, with one set of credentials.
type link struct {
	client.Client
	config *rest.Config
	key    client.ObjectKey
}

// mapper spares discovery, so that an agent starts while the API is away.
func mapper() meta.RESTMapper {
	known := meta.NewDefaultRESTMapper(nil)
	known.Add(api.GroupVersion.WithKind("ByoHost"), meta.RESTScopeNamespace)
	known.Add(corev1.SchemeGroupVersion.WithKind("Secret"), meta.RESTScopeNamespace)
	known.Add(corev1.SchemeGroupVersion.WithKind("ServiceAccount"), meta.RESTScopeNamespace)
	return known
}

// link reads its token again now and then.
func (s Settings) link(tokenFile string) (link, error) {
	config := &rest.Config{Host: s.Server, BearerTokenFile: tokenFile, UserAgent: "slipway-agent",
		TLSClientConfig: rest.TLSClientConfig{CAData: []byte(s.CA), ServerName: s.ServerName}}
	patient := rest.CopyConfig(config)
	patient.Timeout = 15 * time.Second
	made, err := client.New(patient, client.Options{Scheme: api.Scheme(), Mapper: mapper()})
	return link{made, config, client.ObjectKey{Namespace: s.Namespace, Name: s.Name}}, err
}

// enrol uses up an invitation, if the host has one: it registers the host, and fetches its own credential.
func (s Settings) enrol(ctx context.Context) error {
	if _, err := os.Stat(InvitationPath); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	invited, err := s.link(InvitationPath)
	if err == nil {
		err = client.IgnoreAlreadyExists(invited.Create(ctx,
			&api.ByoHost{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: s.Name, Labels: s.Labels}}))
	}
	if err == nil {
		_, err = invited.renew(ctx)
	}
	// One that has lapsed leaves the host with the credential that it may have.
	if err != nil && !apierrors.IsUnauthorized(err) {
		return fmt.Errorf("enrol at %s: %w", s.Server, err)
	}
	return os.Remove(InvitationPath)
}

// renew stores a new token of the host's own account, and says how long that lasts.
func (l link) renew(ctx context.Context) (time.Duration, error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: l.key.Namespace, Name: api.Account(l.key.Name)}}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLife.Seconds()))}}
	if err := l.SubResource("token").Create(ctx, account, request); err != nil {
		return 0, err
	}
	return time.Until(request.Status.ExpirationTimestamp.Time), maybe.WriteFile(tokenPath, []byte(request.Status.Token), 0o600)
}

func (l link) keepRenewing(ctx context.Context, log *slog.Logger) {
	for ctx.Err() == nil {
		life, err := l.renew(ctx)
		if err != nil && ctx.Err() == nil {
			log.Error("The credential was not renewed. If it has lapsed or was revoked, enrol the host again.", "error", err)
		}
		pause(ctx, min(max(life/3, time.Minute), 24*time.Hour), nil)
	}
}

// send gives the ByoHost as it then is.
func (l link) send(ctx context.Context, status api.HostStatus) (*api.ByoHost, error) {
	type operation struct {
		Op    string         `json:"op"`
		Path  string         `json:"path"`
		Value api.HostStatus `json:"value"`
	}
	patch, err := json.Marshal([]operation{{"add", "/status", status}})
	if err != nil {
		return nil, err
	}
	host := &api.ByoHost{ObjectMeta: metav1.ObjectMeta{Namespace: l.key.Namespace, Name: l.key.Name}}
	return host, l.Status().Patch(ctx, host, client.RawPatch(types.JSONPatchType, patch))
}

// data gives the bootstrap data, once the manager has put that of this claim there.
func (l link) data(ctx context.Context, claim *api.Claim) ([]byte, error) {
	var secret corev1.Secret
	if err := l.Get(ctx, client.ObjectKey{Namespace: l.key.Namespace, Name: api.Account(l.key.Name)}, &secret); err != nil {
		return nil, err
	}
	if string(secret.Data[api.ClaimKey]) != claim.ID {
		return nil, errors.New("it is that of another claim")
	}
	return secret.Data[api.DataKey], nil
}

// pause ends early with ctx or a signal on wake, which may be nil.
func pause(ctx context.Context, length time.Duration, wake <-chan struct{}) {
	select {
	case <-time.After(length):
	case <-wake:
	case <-ctx.Done():
	}
}
