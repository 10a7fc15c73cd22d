package real

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"trueup.test/real/cluster"
	"trueup.test/real/kubelet"
	"trueup.test/real/lab"
	"trueup.test/real/tailnet"
)

// scene is one scenario's view of the world. Its stack, its group and its namespace all have the scenario's name.
type scene struct {
	*testing.T
	*world
	group     string
	namespace string
	manifest  string
}

func newScene(t *testing.T, world *world) *scene {
	name := strings.ReplaceAll(path.Base(t.Name()), "_", "-")
	s := &scene{T: t, world: world, group: name, namespace: name}
	t.Cleanup(func() {
		if t.Failed() {
			s.showPodLogs()
		}
	})
	return s
}

// showPodLogs is for CI, which keeps nothing but the output.
func (s *scene) showPodLogs() {
	const shown = 40
	files, _ := filepath.Glob(filepath.Join(s.ground.Logs, "pod.*."+s.group+"-[0-9].log"))
	for _, file := range files {
		content, _ := os.ReadFile(file)
		lines := strings.Split(string(content), "\n")
		s.Logf("%s ends with:\n%s", filepath.Base(file), strings.Join(lines[max(0, len(lines)-shown):], "\n"))
	}
}

// tag is on the group's keys and devices, and on no others.
func (s *scene) tag() string {
	return "tag:" + s.group
}

// declare sets the manifest to one group with these further fields. class, if given, holds the fields of its class.
func (s *scene) declare(fields string, class ...string) {
	s.manifest = fmt.Sprintf("stack: %s\nclusters: [{name: lab, kube: {context: %s}}]\n", s.group, cluster.Context)
	if len(class) > 0 {
		s.manifest += fmt.Sprintf("proxyClasses: [{name: default, %s}]\n", strings.Join(class, ", "))
	}
	s.manifest += "proxyGroups:\n"
	s.addGroup(s.group, fields)
}

func (s *scene) addGroup(name, fields string) {
	s.manifest += fmt.Sprintf("  - {name: %s, namespace: %s, tags: [%q], %s}\n", name, s.namespace, s.tag(), fields)
}

func egress(mode string, replicas int) string {
	return fmt.Sprintf("type: egress, mode: %s, replicas: %d, egress: [{name: db, fqdn: %s, ports: [5432]}]", mode, replicas, database)
}

func (s *scene) ingress(mode string, replicas int) string {
	return fmt.Sprintf("type: ingress, mode: %s, replicas: %d, ingress: [{name: %s, ports: [{port: 80, backend: %q}]}]",
		mode, replicas, s.group, backend)
}

// trueup runs a command on the manifest. The error of a command that fails holds its output.
func (s *scene) trueup(arguments ...string) (string, error) {
	command := exec.CommandContext(s.Context(), *trueupBinary, append(arguments, "--file", "-")...)
	command.Dir = s.ground.Scratch
	command.Stdin = strings.NewReader(s.manifest)
	command.Env = []string{
		"KUBECONFIG=" + s.cluster.Kubeconfig,
		"TAILSCALE_BASE_URL=" + tailnet.AdminURL,
		"TAILSCALE_OAUTH_CLIENT_ID=" + tailnet.ClientID,
		"TAILSCALE_OAUTH_CLIENT_SECRET=" + tailnet.ClientSecret,
		"AWS_EC2_METADATA_DISABLED=true",
	}
	log := s.ground.Log(s.T, "trueup."+s.group)
	defer log.Close()
	fmt.Fprintln(log, time.Now().Format(time.TimeOnly), "trueup", strings.Join(arguments, " "))
	var output strings.Builder
	command.Stdout = io.MultiWriter(log, &output)
	command.Stderr = command.Stdout
	if err := command.Run(); err != nil {
		return output.String(), fmt.Errorf("trueup %s: %w\n%s", arguments[0], err, &output)
	}
	return output.String(), nil
}

// apply must succeed, and leave an empty plan. It returns what it printed.
func (s *scene) apply(flags ...string) string {
	s.Helper()
	output, err := s.trueup(append([]string{"apply", "--auto-approve", "--timeout", "20m"}, flags...)...)
	lab.Check(s.T, err)
	s.expectEmptyPlan()
	return output
}

// expectEmptyPlan allows a plan to wait for a pod meanwhile, and never to propose a change.
func (s *scene) expectEmptyPlan() {
	s.Helper()
	lab.Eventually(s.T, "the plan is empty", func() error {
		output, err := s.trueup("plan", "--detailed-exitcode")
		if err != nil {
			s.expectText(output, ": 0 to create, 0 to update, 0 to delete, ")
		}
		return err
	})
}

// applyFails runs one apply, which must give up by itself, with the reason in its output.
func (s *scene) applyFails(reason string) {
	s.Helper()
	output, err := s.trueup("apply", "--auto-approve", "--timeout", "20m")
	if err == nil || strings.Contains(output, "timed out") {
		s.Fatalf("apply did not give up:\n%s", output)
	}
	s.expectText(output, reason)
}

// applyUntil starts an apply that cannot end well, and repeats it until it has failed with the reason in its output.
func (s *scene) applyUntil(reason string) {
	s.Helper()
	lab.Eventually(s.T, "apply reports "+reason, func() error {
		output, err := s.trueup("apply", "--auto-approve", "--timeout", "20s")
		if err == nil {
			s.Fatalf("apply succeeded:\n%s", output)
		}
		if !strings.Contains(output, reason) {
			return err
		}
		return nil
	})
}

// destroy must leave no device or Tailscale Service of the group.
func (s *scene) destroy() {
	s.Helper()
	_, err := s.trueup("destroy", "--auto-approve", "--timeout", "20m")
	lab.Check(s.T, err)
	s.expectEqual("devices left", len(s.deviceIDs()), 0)
	s.expectEqual("the status of the Tailscale Service", s.tailnet.Admin(s.T, "GET", s.servicePath(), nil, nil), 404)
}

func (s *scene) expectEqual(what string, got, wanted any) {
	s.Helper()
	if fmt.Sprint(got) != fmt.Sprint(wanted) {
		s.Fatalf("%s: got %v, wanted %v", what, got, wanted)
	}
}

func (s *scene) expectText(output, wanted string) {
	s.Helper()
	if !strings.Contains(output, wanted) {
		s.Fatalf("%q is missing from:\n%s", wanted, output)
	}
}

func (s *scene) deviceIDs() (ids []string) {
	for _, device := range s.tailnet.Devices(s.group) {
		ids = append(ids, device.ID)
	}
	return ids
}

func (s *scene) servicePath() string {
	return "/tailnet/-/services/svc:" + s.group
}

// replica names a replica's pod, and its state Secret.
func (s *scene) replica(ordinal int) string {
	return fmt.Sprintf("%s-%d", s.group, ordinal)
}

func isServing(pod corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && kubelet.Holds(pod.Status, corev1.PodReady)
}

func (s *scene) readyPod(name string) (pod *corev1.Pod) {
	s.Helper()
	lab.Eventually(s.T, "pod "+name+" is ready", func() (err error) {
		pod, err = s.cluster.CoreV1().Pods(s.namespace).Get(s.Context(), name, metav1.GetOptions{})
		if err == nil && !isServing(*pod) {
			return fmt.Errorf("its status is %+v", pod.Status)
		}
		return err
	})
	return pod
}

func (s *scene) hasServingPod() bool {
	pods, err := s.cluster.CoreV1().Pods(s.namespace).List(s.Context(), metav1.ListOptions{})
	return err == nil && slices.ContainsFunc(pods.Items, isServing)
}

func (s *scene) deletePod(name string) {
	s.Helper()
	lab.Check(s.T, s.cluster.CoreV1().Pods(s.namespace).Delete(s.Context(), name, metav1.DeleteOptions{}))
}

func (s *scene) secret(name string) map[string][]byte {
	s.Helper()
	secret, err := s.cluster.CoreV1().Secrets(s.namespace).Get(s.Context(), name, metav1.GetOptions{})
	lab.Check(s.T, err)
	return secret.Data
}

func (s *scene) awaitRequestForKey(name string) {
	s.Helper()
	lab.Eventually(s.T, "pod "+name+" asks for a key", func() error {
		if _, asks := s.secret(name)["reissue_authkey"]; !asks {
			return errors.New("its state Secret has no reissue_authkey")
		}
		// The proxy can ask before the kubelet has reported that it runs.
		pod, err := s.cluster.CoreV1().Pods(s.namespace).Get(s.Context(), name, metav1.GetOptions{})
		isRunning := func(status corev1.ContainerStatus) bool { return status.State.Running != nil }
		if err == nil && !slices.ContainsFunc(pod.Status.ContainerStatuses, isRunning) {
			return fmt.Errorf("its status is %+v", pod.Status)
		}
		return err
	})
}
