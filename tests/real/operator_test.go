package real

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"trueup.test/real/lab"
	"trueup.test/real/tailnet"
)

const operator = "operator"

func (s *scene) useOperator() {
	s.awaitOperator()
	go s.keepOperatorTrying()
}

// awaitOperator installs the operator from the manifests in its own module, the first time that it is called.
func (s *scene) awaitOperator() {
	s.operatorInstalled.Do(func() {
		for _, name := range []string{"operator.yaml", "authproxy-rbac.yaml"} {
			documents, err := os.ReadFile(filepath.Join(*tailscaleSource, "cmd/k8s-operator/deploy/manifests", name))
			lab.Check(s.T, err)
			s.cluster.Apply(s.T, configured(string(documents)))
		}
		s.cluster.Apply(s.T, defaultClass)
	})
	// The operator does not return to a group that it has seen before its default class was ready.
	lab.Eventually(s.T, "the operator has accepted its default class", func() error {
		class := operatorObject("ProxyClass", "house")
		if err := s.cluster.Objects.Get(s.Context(), client.ObjectKeyFromObject(class), class); err != nil {
			return err
		}
		if class.Object["status"] == nil {
			return errors.New("it has no status")
		}
		return nil
	})
}

// keepOperatorTrying touches the scenario's groups every minute.
// The operator does not repeat a write that has lost a race, until the next event.
func (s *scene) keepOperatorTrying() {
	for {
		select {
		case <-s.Context().Done():
			return
		case now := <-time.After(time.Minute):
			patch := fmt.Appendf(nil, `{"metadata": {"annotations": {"suite/touched": "%d"}}}`, now.Unix())
			for _, name := range []string{s.group, s.successor()} {
				// A group may not exist just now.
				s.cluster.Objects.Patch(s.Context(), operatorObject("ProxyGroup", name), client.RawPatch(types.MergePatchType, patch))
			}
		}
	}
}

func operatorObject(kind, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion("tailscale.com/v1alpha1")
	object.SetKind(kind)
	object.SetName(name)
	return object
}

// successor names a second group. It sorts before the first, so the order of names cannot make a move work.
func (s *scene) successor() string {
	return "after-" + s.group
}

const defaultClass = `
apiVersion: tailscale.com/v1alpha1
kind: ProxyClass
metadata: {name: house}
spec: {statefulSet: {pod: {labels: {class: house}}}}
`

// configured fills in the operator's OAuth client, and gives it a default class.
func configured(documents string) string {
	const variable = "\n                    - name: "
	return strings.NewReplacer(
		"# SET CLIENT ID HERE", tailnet.ClientID,
		"# SET CLIENT SECRET HERE", tailnet.ClientSecret,
		variable+"PROXY_TAGS", variable+"PROXY_DEFAULT_CLASS\n                      value: house"+variable+"PROXY_TAGS",
	).Replace(documents)
}

func operatorEgressCarriesTraffic(s *scene) {
	s.useOperator()
	s.declare(egress(operator, 2) + ", image: 'tailscale/tailscale:v1.102.5'")
	s.apply()
	pod, err := s.cluster.CoreV1().Pods("tailscale").Get(s.Context(), s.replica(0), metav1.GetOptions{})
	lab.Check(s.T, err)
	s.expectEqual("the image", pod.Spec.Containers[0].Image, "tailscale/tailscale:v1.102.5")
	s.expectEqual("the label from the operator's default class", pod.Labels["class"], "house")
	s.expectEgress("db", 2)
	s.destroy()
}

// An edit of the class leaves the ProxyGroup ready, and the operator's StatefulSet never replaces a broken pod.
func operatorBadImageFailsAndIsFixed(s *scene) {
	s.useOperator()
	const good = ", image: 'tailscale/tailscale:v1.102.5'"
	s.declare(egress(operator, 2) + good)
	s.apply()

	s.declare(egress(operator, 2) + ", image: 'misspelt/tailscale:v1.102.5'")
	s.applyFails("ImagePullBackOff")

	s.declare(egress(operator, 2) + good)
	s.apply()
	s.expectEgress("db", 2)
}

func operatorUnknownTargetIsUnhealthy(s *scene) {
	s.useOperator()
	s.declare(strings.Replace(egress(operator, 1), database, "x"+database, 1))
	s.applyFails("egress `db` carries nothing")
}

func operatorIngressCarriesTraffic(s *scene) {
	s.useOperator()
	s.declare(s.ingress(operator, 2))
	s.apply()
	s.expectIngress("http")
	s.destroy()
}

// With no pod, the operator does nothing for an ingress entry, and does not even release it.
func operatorIngressScalesFromZero(s *scene) {
	s.useOperator()
	s.declare(s.ingress(operator, 0))
	s.apply()
	s.declare(s.ingress(operator, 1))
	s.apply()
	s.expectIngress("http")

	s.declare(s.ingress(operator, 0))
	s.apply("--allow-delete")
	s.awaitNoOperatorPod()
	s.destroy()
}

// The operator calls a group of no replicas ready while its last pods are still stopping.
func (s *scene) awaitNoOperatorPod() {
	s.Helper()
	ofGroup := metav1.ListOptions{LabelSelector: "tailscale.com/parent-resource=" + s.group}
	lab.Eventually(s.T, "the group's pods are gone", func() error {
		pods, err := s.cluster.CoreV1().Pods("tailscale").List(s.Context(), ofGroup)
		if err == nil && len(pods.Items) > 0 {
			return fmt.Errorf("pod %s is there", pods.Items[0].Name)
		}
		return err
	})
}

// The operator refuses two entries of one name, so the old group must give it up first.
func operatorEntryMoves(s *scene) {
	s.useOperator()
	const withoutEntries = "type: ingress, mode: operator, replicas: 1"
	s.declare(s.ingress(operator, 1))
	s.addGroup(s.successor(), withoutEntries)
	s.apply()
	s.expectIngress("http")

	s.declare(withoutEntries)
	s.addGroup(s.successor(), s.ingress(operator, 1))
	s.apply("--allow-delete")
	s.expectIngress("http")
	s.destroy()
}

func (s *scene) httpsIngress(mode string, replicas int) string {
	return fmt.Sprintf("type: ingress, mode: %s, replicas: %d, ingress: [{name: %s, https: {backend: %q}}]", mode, replicas, s.group, backend)
}

func operatorServesHTTPS(s *scene) {
	s.useOperator()
	s.declare(s.httpsIngress(operator, 2))
	s.expectText(s.apply(), "https://"+s.ingressName())
	s.expectIngress("https")

	s.declare(s.httpsIngress(operator, 0))
	s.apply("--allow-delete")
	s.awaitNoOperatorPod()
	s.destroy()
}

const apiServerGroup = "type: kube-apiserver, mode: operator, replicas: 1"

func operatorServesKubernetes(s *scene) {
	s.useOperator()
	former := "former-" + s.group
	s.declare(fmt.Sprintf("%s, kubeAPIServer: {hostname: %s}", apiServerGroup, former))
	s.expectText(s.apply(), "tailscale configure kubeconfig https://"+former+"."+tailnet.Suffix)

	s.declare(apiServerGroup + ", image: 'tailscale/k8s-proxy:v1.102.5'")
	s.expectText(s.apply("--allow-delete"), "tailscale configure kubeconfig https://"+s.ingressName())
	s.expectKubernetes()
	s.expectEqual("the status of the former Service", s.tailnet.Admin(s.T, "GET", "/tailnet/-/services/svc:"+former, nil, nil), 404)
	s.destroy()
}

// The laptop sends no credentials, and only a known user may read this path.
func (s *scene) expectKubernetes() {
	s.Helper()
	lab.Eventually(s.T, "the laptop reaches the API server", func() error {
		body, err := s.fromLaptop("https://" + s.ingressName() + "/api")
		if err == nil {
			s.expectText(body, "APIVersions")
		}
		return err
	})
}

// applyOnceNameIsFreed applies while somebody else has the group's Tailscale Service, and again after it was deleted.
// The operator does not watch the tailnet, so it never learns of that by itself.
func (s *scene) applyOnceNameIsFreed(fields string) {
	s.Helper()
	s.awaitOperator()
	foreign := tailnet.Service{Name: "svc:" + s.group, Ports: []string{"tcp:22"}}
	s.expectEqual("the status of the create", s.tailnet.Admin(s.T, "PUT", s.servicePath(), foreign, nil), 200)
	s.declare(fields)
	s.applyUntil("ownership of Tailscale Service")

	s.expectEqual("the status of the delete", s.tailnet.Admin(s.T, "DELETE", s.servicePath(), nil, nil), 200)
	s.apply()
}

func operatorGetsFreedNameForTCP(s *scene) {
	s.applyOnceNameIsFreed(s.ingress(operator, 1))
	s.expectIngress("http")
}

func operatorGetsFreedNameForHTTPS(s *scene) {
	s.applyOnceNameIsFreed(s.httpsIngress(operator, 1))
	s.expectIngress("https")
}

func operatorGetsFreedNameForKubernetes(s *scene) {
	s.applyOnceNameIsFreed(apiServerGroup)
	s.expectKubernetes()
}
