package main

import (
	"bufio"
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/bellows-autoscaler/bellows/test/harness"
)

// ourWrites matches the API server's counters of the writes that an autoscaler makes. An
// HPA's status is written by Kubernetes, and no HPA takes a step while these are counted.
var ourWrites = regexp.MustCompile(
	`^apiserver_request_total\{.*(resource="scaledobjects".*|resource="horizontalpodautoscalers".*subresource=""|subresource="scale"),verb="(POST|PUT|PATCH|APPLY|DELETE)"`)

// cost is what has been spent so far.
type cost struct {
	at              time.Time
	cpu             time.Duration
	writes, queries int
}

func (c *crowd) cost(source *harness.Source) cost {
	spent := cost{at: time.Now(), queries: source.Reads()}
	for _, process := range c.Processes() {
		spent.cpu += process.CPU
	}
	spent.writes = c.writes()
	return spent
}

func (c *crowd) writes() (writes int) {
	metrics, err := c.Cluster.Clientset.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(c.Context())
	c.Must(err)
	for lines := bufio.NewScanner(bytes.NewReader(metrics)); lines.Scan(); {
		if line := lines.Text(); ourWrites.MatchString(line) {
			count, err := strconv.ParseFloat(line[strings.LastIndexByte(line, ' ')+1:], 64)
			c.Must(err)
			writes += int(count)
		}
	}
	if writes == 0 {
		c.Fatalf("the API server counts no write of a ScaledObject, so a count of 0 would mean nothing")
	}
	return writes
}

// steadyMinute reports what a minute costs in which nothing changes.
func (c *crowd) steadyMinute(source *harness.Source, queries, mebibytes *float64) {
	before := c.cost(source)
	c.wait(time.Minute, "in a steady state")
	after := c.cost(source)
	minutes := after.at.Sub(before.at).Minutes()
	c.report(figure{Name: "Writes in a steady minute", Value: float64(after.writes - before.writes), AtMost: new(0.0)})
	c.report(figure{Name: "Source queries", Value: float64(after.queries-before.queries) / minutes, Unit: "a minute", AtMost: queries})
	c.report(figure{Name: "CPU, all processes", Value: (after.cpu - before.cpu).Seconds() / minutes, Unit: "s a minute"})
	c.report(figure{Name: "Resident memory, all processes", Value: residentMiB(c.Case), Unit: "MiB", AtMost: mebibytes})
}
