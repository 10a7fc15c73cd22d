package real

import (
	"bytes"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"trueup.test/real/lab"
)

const standalone = "standalone"

// newTemplate is a class whose only effect is a rollout.
const newTemplate = "statefulSet: {pod: {labels: {edition: second}}}"

func egressCarriesTraffic(s *scene) {
	s.declare(egress(standalone, 2))
	s.expectText(s.apply(), "egress-db.egress.svc.cluster.local")
	s.expectEgress("db", 2)
	for _, file := range s.secret(s.replica(0) + "-config") {
		s.expectEqual("the config holds a key after the login", bytes.Contains(file, []byte("AuthKey")), false)
	}

	// Neither a new entry nor fewer replicas restarts the pod that stays.
	pod, device := s.readyPod(s.replica(0)), s.deviceIDs()[0]
	address := s.tailnet.Devices("db")[0].Addresses[0]
	s.declare(fmt.Sprintf("type: egress, mode: standalone, replicas: 1, egress: [{name: by-ip, ip: %s, ports: [5432]}]", address))
	s.apply("--allow-delete")
	s.expectEgress("by-ip", 1)
	s.expectEqual("devices", s.deviceIDs(), []string{device})
	s.expectEqual("the pod", s.readyPod(s.replica(0)).UID, pod.UID)
	s.destroy()
	s.expectEqual("live keys left", s.tailnet.LiveKeys(s.tag()), 0)
}

func scalingUpRestartsNoPod(s *scene) {
	const metrics = "metrics: {enable: true}"
	s.declare(egress(standalone, 1), metrics)
	s.apply()
	pod := s.readyPod(s.replica(0))

	s.declare(egress(standalone, 2), metrics)
	s.apply()
	s.expectEgress("db", 2)
	s.expectEqual("the pod", s.readyPod(pod.Name).UID, pod.UID)
	lab.Eventually(s.T, "the metrics are served", func() error {
		body, err := s.fromWorkload(fmt.Sprintf("http://%s-metrics.%s.svc.cluster.local:9002/metrics", s.group, s.namespace))
		if err == nil {
			s.expectText(body, "tailscaled_outbound_bytes_total")
		}
		return err
	})
}

func unknownTargetIsUnhealthy(s *scene) {
	s.declare(fmt.Sprintf("type: egress, mode: standalone, replicas: 1, egress: "+
		"[{name: db, fqdn: %s, ports: [5432, {port: 53, protocol: UDP}]}, {name: typo, fqdn: x%[1]s, ports: [80]}]", database))
	s.applyFails("egress `typo` carries nothing")
	s.expectEgress("db", 1)
}

func ingressCarriesTraffic(s *scene) {
	s.enforcePodSecurity("baseline")
	s.tailnet.ApproveByHand("svc:" + s.group)
	s.declare(s.ingress(standalone, 2))
	s.expectText(s.apply(), "connect to "+s.ingressName()+" port 80")
	s.expectIngress("http")
	s.destroy()
	s.expectEqual("live keys left", s.tailnet.LiveKeys(s.tag()), 0)
}

// The entry begins as TCP on the same port, a change of which a running proxy would die.
func httpsIsServed(s *scene) {
	s.enforcePodSecurity("baseline")
	s.declare(fmt.Sprintf("type: ingress, mode: standalone, ingress: [{name: %s, ports: [{port: 443, backend: %q}]}]", s.group, backend))
	s.apply()

	s.declare(s.httpsIngress(standalone, 2))
	s.expectServingDuring(func() { s.expectText(s.apply(), "open https://"+s.ingressName()) }, s.hasServingPod, s.hasNoCrash)
	s.expectIngress("https")
	certificate := s.secret(s.ingressName())["tls.crt"]

	// Only the first pod gets certificates, so the second must serve the one that it reads.
	issuer := s.readyPod(s.replica(0))
	// This level refuses its successor.
	s.enforcePodSecurity("restricted")
	s.deletePod(issuer.Name)
	s.awaitPodGone(issuer.Name)
	s.expectIngress("https")
	s.expectEqual("the certificate is the same", bytes.Equal(s.secret(s.ingressName())["tls.crt"], certificate), true)

	s.destroy()
	secrets, err := s.cluster.CoreV1().Secrets(s.namespace).List(s.Context(), metav1.ListOptions{})
	lab.Check(s.T, err)
	s.expectEqual("Secrets left", len(secrets.Items), 0)
}

func (s *scene) hasNoCrash() error {
	pods, err := s.cluster.CoreV1().Pods(s.namespace).List(s.Context(), metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, pod := range pods.Items {
		for _, container := range pod.Status.ContainerStatuses {
			if container.RestartCount > 0 {
				return fmt.Errorf("pod %s has crashed", pod.Name)
			}
		}
	}
	return nil
}

func (s *scene) awaitPodGone(name string) {
	s.Helper()
	lab.Eventually(s.T, "pod "+name+" is gone", func() error {
		_, err := s.cluster.CoreV1().Pods(s.namespace).Get(s.Context(), name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil
		}
		return fmt.Errorf("reading it gives the error %v", err)
	})
}

func restartKeepsIdentity(s *scene) {
	s.declare(egress(standalone, 1))
	s.apply()
	pod, devices := s.readyPod(s.replica(0)), s.deviceIDs()

	s.deletePod(pod.Name)
	s.expectNewPods(pod.UID)
	s.expectEqual("devices", s.deviceIDs(), devices)
	s.expectEgress("db", 1)
	s.expectEmptyPlan()
}

// expectNewPods takes the former UID of each replica's pod.
func (s *scene) expectNewPods(former ...types.UID) {
	s.Helper()
	for ordinal, uid := range former {
		if s.readyPod(s.replica(ordinal)).UID == uid {
			s.Fatalf("pod %s was not replaced", s.replica(ordinal))
		}
	}
}

func egressRolloutKeepsServing(s *scene) {
	s.declare(egress(standalone, 2))
	s.apply()
	s.expectEgress("db", 2)
	first, second, devices := s.readyPod(s.replica(0)), s.readyPod(s.replica(1)), s.deviceIDs()

	s.declare(egress(standalone, 2), newTemplate)
	s.expectEgressDuring(func() { s.apply() })
	s.expectNewPods(first.UID, second.UID)
	s.expectEqual("devices", s.deviceIDs(), devices)
	s.expectEgress("db", 2)
}

func ingressRolloutKeepsServing(s *scene) {
	s.declare(s.ingress(standalone, 2))
	s.apply()
	s.expectIngress("http")
	first, second, devices := s.readyPod(s.replica(0)), s.readyPod(s.replica(1)), s.deviceIDs()

	s.declare(s.ingress(standalone, 2), newTemplate)
	hasHost := func() bool { return s.tailnet.HasHost("svc:" + s.group) }
	s.expectServingDuring(func() { s.apply() }, hasHost, func() error { return s.throughIngress("http") })
	s.expectNewPods(first.UID, second.UID)
	s.expectEqual("devices", s.deviceIDs(), devices)
	s.expectIngress("http")
}

func badImageIsFixed(s *scene) {
	s.declare(egress(standalone, 2) + ", image: 'tailscale/misspelt:v1.102.5'")
	s.applyUntil("ImagePullBackOff")

	s.declare(egress(standalone, 2))
	s.apply()
	s.expectEgress("db", 2)
}

// Kubernetes would replace the last pod first, although it is the only one that serves.
func brokenPodGetsTheChangeFirst(s *scene) {
	s.declare(egress(standalone, 2))
	s.apply()
	serving := s.readyPod(s.replica(1))

	// This level refuses the first pod's successor.
	s.enforcePodSecurity("baseline")
	s.deletePod(s.replica(0))
	s.awaitPodGone(s.replica(0))
	s.declare(egress(standalone, 2) + ", image: 'tailscale/misspelt:v1.102.5'")
	s.applyUntil("waiting for another pod to serve")
	s.enforcePodSecurity("privileged")
	s.applyFails("ImagePullBackOff")
	s.expectEqual("the pod that serves", s.readyPod(serving.Name).UID, serving.UID)

	s.declare(egress(standalone, 2), newTemplate)
	s.expectEgressDuring(func() { s.apply() })
	s.expectEgress("db", 2)
}

func (s *scene) enforcePodSecurity(level string) {
	s.cluster.Apply(s.T, fmt.Sprintf(
		"apiVersion: v1\nkind: Namespace\nmetadata: {name: %s, labels: {pod-security.kubernetes.io/enforce: %s}}", s.namespace, level))
}

func podSecurityIsLifted(s *scene) {
	s.enforcePodSecurity("baseline")
	s.declare(egress(standalone, 1))
	s.applyUntil("violates PodSecurity")

	s.enforcePodSecurity("privileged")
	s.apply()
	s.expectEgress("db", 1)
}
