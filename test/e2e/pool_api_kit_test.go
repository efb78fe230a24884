//go:build e2e && linux

package e2e

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/artifact"
	"github.com/slipway-k8s/slipway/internal/capi/api"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// hub is the kit's API server on loopback, with the provider installed. Hosts and Cluster API's controllers are simulated.
type hub struct {
	site
	api    client.Client
	config *rest.Config
}

func newHub(s site) hub {
	kit, err := artifact.OpenBundle(bundle)
	s.check(err)
	defer kit.Close()
	picker := &artifact.Picker{Source: &kit.Source}
	for _, image := range []artifact.ImageName{artifact.Only(spec.ComponentEtcd), {Component: spec.ComponentKubernetes, Name: "kube-apiserver"}} {
		s.writeProgram(image.Name, s.programIn(&kit.Source, picker.Images(platform, image)[0], image.Name))
	}
	s.writeProvider(false)
	source, _ := s.capiSource()
	components, kinds := filepath.Join(providerFolder, "infrastructure-components.yaml"), source+"/core/config/crd/bases/cluster.x-k8s.io_"
	server := &envtest.Environment{
		BinaryAssetsDirectory: s.folder, ControlPlaneStartTimeout: 2 * time.Minute, UseExistingCluster: new(false), ErrorIfCRDPathMissing: true,
		CRDDirectoryPaths: []string{filepath.Join(s.folder, components), kinds + "clusters.yaml", kinds + "machines.yaml"},
	}
	server.ControlPlane.GetAPIServer().Configure().Set("advertise-address", "192.0.2.1").Set("endpoint-reconciler-type", "none")
	kube.LogTo(slog.New(slog.DiscardHandler))
	h := hub{site: s}
	h.config, err = server.Start()
	s.Cleanup(func() { _ = server.Stop() }) // it then kills them
	s.check(err)
	h.config.QPS = -1
	h.api = h.as("")
	for document := range strings.SplitSeq(s.read(components), "\n---\n") {
		var object unstructured.Unstructured
		if s.check(yaml.Unmarshal([]byte(document), &object)); object.GetKind() != "CustomResourceDefinition" {
			s.check(h.api.Create(s.Context(), &object, client.FieldValidation("Strict")))
		}
	}
	return h
}

// server is the API's host and port.
func (h hub) server() string { return strings.Trim(strings.TrimPrefix(h.config.Host, "https:"), "/") }

// as logs in with a token, or as the admin with none.
func (h hub) as(token string) client.Client {
	config := h.config
	if token != "" {
		config = rest.AnonymousClientConfig(config)
		config.BearerToken = token
	}
	made, err := client.New(config, client.Options{Scheme: api.Scheme()})
	h.check(err)
	return made
}

func tokenOf(ctx context.Context, asking client.Client, namespace, account string) (string, error) {
	request := new(authenticationv1.TokenRequest)
	err := asking.SubResource("token").Create(ctx, &corev1.ServiceAccount{ObjectMeta: named(namespace, account)}, request)
	return request.Status.Token, err
}

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

// startManager runs one with the rights that the provider gives it, until stop or the end of the test.
func (h hub) startManager() (pid int, stop func()) {
	token, err := tokenOf(h.Context(), h.api, "slipway-system", "slipway-manager")
	h.check(err)
	kubeconfig, err := kube.TokenKubeconfig("hub", h.server(), h.config.CAData, token)
	h.check(err)
	h.write("manager", kubeconfig)
	command := h.command("manager", "--kubeconfig=manager")
	if os.Getenv("SLIPWAY_TEST_KEEP") != "" {
		command.Stderr = os.Stderr
	}
	h.check(command.Start())
	stop = sync.OnceFunc(func() { _, _ = command.Process.Kill(), command.Wait() }) // it ends by the signal
	h.Cleanup(stop)
	return command.Process.Pid, stop
}

func each(count int, work func(int) error) error {
	var group errgroup.Group
	group.SetLimit(8)
	for i := range count {
		group.Go(func() error { return work(i) })
	}
	return group.Wait()
}

func (h hub) beat(ctx context.Context, host *api.ByoHost, status string) error {
	patch := fmt.Sprintf(`{"status": {"heartbeat": %q%s}}`, time.Now().UTC().Format(time.RFC3339), status)
	return h.api.Status().Patch(ctx, host, client.RawPatch(types.MergePatchType, []byte(patch)))
}

// reports is what an agent sends once it has seen the host's present spec.
func (h hub) reports(namespace, name string, state api.State) {
	host := h.host(namespace, name)
	h.check(h.beat(h.Context(), host, fmt.Sprintf(`, "state": %q, "observedGeneration": %d`, state, host.Generation)))
}

func (h hub) host(namespace, name string) *api.ByoHost {
	host := new(api.ByoHost)
	h.check(h.api.Get(h.Context(), client.ObjectKey{Namespace: namespace, Name: name}, host))
	return host
}

// addHosts makes free ones, whose hearts beat until the end of the test.
func (h hub) addHosts(namespace, prefix string, count int, labels map[string]string) {
	hostAt := func(i int) *api.ByoHost {
		return &api.ByoHost{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint(prefix, i), Labels: labels}}
	}
	ctx := h.Context()
	h.check(each(count, func(i int) error {
		if err := h.api.Create(ctx, hostAt(i)); err != nil {
			return err
		}
		return h.beat(ctx, hostAt(i), fmt.Sprintf(`, "state": "Free", "observedGeneration": 1, "address": "172.20.%d.%d"`, i/250, i%250+1))
	}))
	go func() {
		for i, ticks := 0, time.Tick(api.BeatEvery/time.Duration(count)); ctx.Err() == nil; i++ {
			<-ticks
			go h.beat(ctx, hostAt(i%count), "") //nolint:errcheck // a host that misses three shows as silent
		}
	}()
}

// addCluster makes a namespace with a cluster of the same name, which Cluster API has found provisioned.
func (h hub) addCluster(name, pods string) *clusterv1.Cluster {
	cluster := &clusterv1.Cluster{ObjectMeta: named(name, name)}
	cluster.Spec.ClusterNetwork.Pods.CIDRBlocks, cluster.Spec.ControlPlaneEndpoint = []string{pods}, clusterv1.APIEndpoint{Host: "172.21.0.1", Port: 6443}
	cluster.Spec.InfrastructureRef = clusterv1.ContractVersionedObjectReference{APIGroup: api.GroupVersion.Group, Kind: "ByoCluster", Name: name}
	h.create(&corev1.Namespace{ObjectMeta: named("", name)}, cluster,
		&corev1.Secret{ObjectMeta: named(name, "data"), StringData: map[string]string{"value": mark}})
	cluster.Status.Initialization.InfrastructureProvisioned = new(true)
	h.check(h.api.Status().Update(h.Context(), cluster))
	return cluster
}

func (h hub) create(objects ...client.Object) {
	h.Helper()
	for _, object := range objects {
		h.check(h.api.Create(h.Context(), object))
	}
}

func ownedBy(kind string, owner client.Object) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: owner.GetNamespace(), Name: owner.GetName(), Labels: map[string]string{clusterv1.ClusterNameLabel: owner.GetNamespace()},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: clusterv1.GroupVersion.String(), Kind: kind, Name: owner.GetName(), UID: owner.GetUID()}},
	}
}

func (h hub) addMachines(cluster, prefix string, count int, zone string, labels map[string]string) {
	h.check(each(count, func(i int) error {
		name := fmt.Sprint(prefix, i)
		machine := &clusterv1.Machine{ObjectMeta: named(cluster, name), Spec: clusterv1.MachineSpec{
			ClusterName: cluster, Version: "v1.34.3", FailureDomain: zone, Bootstrap: clusterv1.Bootstrap{DataSecretName: new("data")},
			InfrastructureRef: clusterv1.ContractVersionedObjectReference{APIGroup: api.GroupVersion.Group, Kind: "ByoMachine", Name: name},
		}}
		if err := h.api.Create(h.Context(), machine); err != nil {
			return err
		}
		return h.api.Create(h.Context(), &api.ByoMachine{ObjectMeta: ownedBy("Machine", machine),
			Spec: api.MachineSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}}})
	}))
}

// awaitCondition returns once an object's conditions, written as "Type Reason: message", have a text.
func awaitCondition[Object client.Object](h hub, object Object, conditions func(Object) []metav1.Condition, want string) {
	h.Helper()
	h.eventually(time.Minute, func() error {
		err := h.api.Get(h.Context(), client.ObjectKeyFromObject(object), object)
		var text string
		for _, c := range conditions(object) {
			text += fmt.Sprintf("%s %s: %s\n", c.Type, c.Reason, c.Message)
		}
		if err == nil && !strings.Contains(text, want) {
			return fmt.Errorf("%s has not %q:\n%s", object.GetName(), want, text)
		}
		return err
	})
}

func (h hub) awaitMachine(cluster, name, want string) *api.ByoMachine {
	h.Helper()
	machine := &api.ByoMachine{ObjectMeta: named(cluster, name)}
	awaitCondition(h, machine, func(m *api.ByoMachine) []metav1.Condition { return m.Status.Conditions }, want)
	return machine
}

// awaitClaims returns once so many machines each have a host of their own, and all others wait for one.
func (h hub) awaitClaims(cluster string, want int) {
	h.Helper()
	h.eventually(3*time.Minute, func() error {
		var hosts api.ByoHostList
		var machines api.ByoMachineList
		h.check(errors.Join(h.api.List(h.Context(), &hosts, client.InNamespace(cluster)), h.api.List(h.Context(), &machines, client.InNamespace(cluster))))
		hostOf := map[string]string{}
		for _, host := range hosts.Items {
			if claim := host.Spec.Claim; claim != nil {
				if hostOf[claim.Machine] != "" || host.Generation != 2 {
					h.Fatalf("%s has %s beside %q, at generation %d", claim.Machine, host.Name, hostOf[claim.Machine], host.Generation)
				}
				hostOf[claim.Machine] = host.Name
			}
		}
		for _, m := range machines.Items {
			if m.Annotations[api.HostAnnotation] != hostOf[m.Name] || meta.FindStatusCondition(m.Status.Conditions, "Ready") == nil {
				return fmt.Errorf("%s names %q, and has %q", m.Name, m.Annotations[api.HostAnnotation], hostOf[m.Name])
			}
		}
		if len(hostOf) != want {
			return fmt.Errorf("%d hosts are claimed", len(hostOf))
		}
		return nil
	})
}
