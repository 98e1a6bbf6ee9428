package servers

import (
	"context"
	"errors"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// kafkaTools also holds MIT Kerberos, which librdkafka needs.
var kafkaTools = Conda("kafkacat=1.7.1", "librdkafka=2.13.2", "krb5=1.22.2")

var kcat = Declare(&Program{Name: "kcat", Probe: []string{"-V"}, Sources: []Source{kafkaTools}, Hint: "install micromamba"})

// A KafkaMock is librdkafka's mock cluster of three brokers, since no real broker is packaged.
// It has no TLS and no SASL. A topic appears with its first message, and has four partitions.
type KafkaMock struct {
	*Process
	// Servers is what a trigger's bootstrapServers takes.
	Servers string
}

var mockServers = regexp.MustCompile(`replaced with (\S+)\n`)

// MockKafka starts a cluster, on loopback ports of librdkafka's choice.
func MockKafka(t T) *KafkaMock {
	t.Helper()
	// The cluster lives inside a client, and lasts while that waits for messages. It replaces the address.
	k := &KafkaMock{Process: Run(t, Command{
		Path: Require(t, kcat),
		Args: []string{"-C", "-b", "127.0.0.1:1", "-X", "test.mock.num.brokers=3", "-X", "allow.auto.create.topics=true", "-t", "keep-alive"},
	})}
	for start := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		if match := mockServers.FindStringSubmatch(k.Log()); match != nil {
			k.Servers = match[1]
			return k
		}
		if !k.Running() || time.Since(start) > startLimit {
			check(t, errors.New("kcat did not print the address of its mock cluster"))
		}
	}
}

// CreateTopic makes an empty topic.
func (k *KafkaMock) CreateTopic(t T, topic string) {
	t.Helper()
	k.client(t, "", "-L", "-X", "allow.auto.create.topics=true", "-t", topic)
}

// Produce adds messages to one partition, and returns once its leader has them.
func (k *KafkaMock) Produce(t T, topic string, partition, count int) {
	t.Helper()
	k.client(t, strings.Repeat("message\n", count), "-P", "-t", topic, "-p", strconv.Itoa(partition))
}

// Consume joins the group, reads the topic to its end, commits and leaves. Joining takes a few seconds.
func (k *KafkaMock) Consume(t T, group, topic string) {
	t.Helper()
	k.client(t, "", "-e", "-X", "auto.offset.reset=earliest", "-G", group, topic)
}

func (k *KafkaMock) client(t T, input string, args ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), startLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, k.command.Path, append([]string{"-b", k.Servers}, args...)...)
	cmd.Stdin = strings.NewReader(input)
	check(t, run(cmd))
}
