package beanstalkd

import (
	"bufio"
	"fmt"
	"strings"
	"testing"
)

func FuzzParseStats(f *testing.F) {
	const body = "---\nname: jobs\ncurrent-jobs-ready: 12\ncurrent-jobs-reserved: 3\ncurrent-jobs-delayed: 0\n"
	for _, seed := range []string{fmt.Sprintf("OK %d\r\n%s\r\n", len(body), body), "NOT_FOUND\r\n", "OK 65535\r\n", "BAD_FORMAT\r\n"} {
		f.Add(seed, uint(60))
	}
	read := func(reply string) (*jobCounts, error) { return parseStats(bufio.NewReader(strings.NewReader(reply))) }
	f.Fuzz(func(t *testing.T, reply string, cut uint) {
		jobs, err := read(reply)
		if err != nil {
			return
		}
		if (jobs == nil) != strings.HasPrefix(reply, "NOT_FOUND\r\n") {
			t.Fatalf("the counts are %+v", jobs)
		}
		// A reply that breaks off must not give other counts.
		if early, err := read(reply[:cut%uint(len(reply))]); err == nil && fmt.Sprint(early) != fmt.Sprint(jobs) {
			t.Errorf("the whole reply gives %+v, and its start %+v", jobs, early)
		}
	})
}
