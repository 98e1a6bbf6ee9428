package harness

import (
	"context"
	"fmt"
	"strings"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	keda "github.com/bellows-autoscaler/bellows/core/api/keda/v1alpha1"
)

// CoreLog returns the lines of the core's log that name the case's namespace. Core.Log returns them all.
func (c *Case) CoreLog() string {
	if c.Core == nil {
		return ""
	}
	var ours strings.Builder
	for line := range strings.Lines(c.Core.Log()) {
		if strings.Contains(line, c.Namespace) {
			ours.WriteString(line)
		}
	}
	return ours.String()
}

func (c *Case) diagnoseIfFailed() {
	if c.T.Failed() {
		c.diagnose()
	}
}

// diagnose logs, once, what a person would look up after a failure.
func (c *Case) diagnose() {
	c.T.Helper()
	var text string
	c.diagnosed.Do(func() { text = c.describe() })
	if text != "" {
		c.T.Logf("in the namespace %s:\n%s", c.Namespace, text)
	}
}

func (c *Case) describe() string {
	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Second)
	defer cancel()
	var (
		objects keda.ScaledObjectList
		jobs    keda.ScaledJobList
		hpas    autoscalingv2.HorizontalPodAutoscalerList
		events  corev1.EventList
		text    strings.Builder
	)
	for _, list := range []client.ObjectList{&objects, &jobs, &hpas, &events} {
		if err := c.Client.List(ctx, list, client.InNamespace(c.Namespace)); err != nil {
			fmt.Fprintln(&text, err)
		}
	}
	for _, object := range objects.Items {
		fmt.Fprintf(&text, "ScaledObject %s: %v\n", object.Name, object.Status.Conditions)
	}
	for _, job := range jobs.Items {
		fmt.Fprintf(&text, "ScaledJob %s: %v\n", job.Name, job.Status.Conditions)
	}
	for _, hpa := range hpas.Items {
		for _, condition := range hpa.Status.Conditions {
			fmt.Fprintf(&text, "HPA %s: %s=%s %s\n", hpa.Name, condition.Type, condition.Status, condition.Message)
		}
	}
	for _, event := range events.Items {
		// Those about each pod would drown the rest.
		if about := event.InvolvedObject; about.Kind != "ReplicaSet" && about.Kind != "Job" {
			fmt.Fprintf(&text, "Event on %s %s: %s: %s\n", about.Kind, about.Name, event.Reason, event.Message)
		}
	}
	return tail(text.String(), 60) + tail(c.CoreLog(), 30)
}

func tail(text string, count int) string {
	lines := strings.SplitAfter(text, "\n")
	return strings.Join(lines[max(0, len(lines)-count-1):], "")
}
