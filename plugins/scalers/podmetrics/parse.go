package podmetrics

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/bellows-autoscaler/bellows/plugins/internal/exposition"
)

// A reply is read line by line, so a scrape holds one line and the matching series at most.
const (
	maxReplyBytes = 8 << 20
	maxLineBytes  = 64 << 10
	maxSeries     = 1000
)

var errFormat = errors.New("its reply is not in Prometheus' text format; check port and path")

var lineBuffers = sync.Pool{New: func() any { return new([maxLineBytes]byte) }}

// scraped is what one reply holds of the trigger's metric.
type scraped struct {
	// series has each matching value, under a hash of its labels.
	series map[uint64]float64
	// counter says that the values only rise, until the process restarts.
	counter bool
}

func (s scraped) sum() (sum float64) {
	for _, value := range s.series {
		sum += value
	}
	return sum
}

func parse(body io.Reader, selectors []exposition.Selector) (scraped, error) {
	buffer := lineBuffers.Get().(*[maxLineBytes]byte)
	defer lineBuffers.Put(buffer)
	limited := &io.LimitedReader{R: body, N: maxReplyBytes + 1}
	lines := bufio.NewScanner(limited)
	lines.Buffer(buffer[:], maxLineBytes)

	p := newParser(selectors)
	var err error
	for err == nil && lines.Scan() {
		err = p.addLine(bytes.TrimSpace(lines.Bytes()))
	}
	switch {
	case limited.N == 0:
		err = fmt.Errorf("its reply is over %d MiB; serve fewer series at this path", maxReplyBytes>>20)
	case errors.Is(lines.Err(), bufio.ErrTooLong):
		err = fmt.Errorf("its reply has a line of over %d KiB; check port and path", maxLineBytes>>10)
	case lines.Err() != nil:
		err = fmt.Errorf("its reply broke off: %w", lines.Err())
	}
	return p.scraped, err
}

type parser struct {
	scraped
	selectors []exposition.Selector
	// names are those of the selectors. A line without one of them is not parsed.
	names [][]byte
	text  expfmt.TextParser
	// recognised says that a line has been parsed, so the reply is in the right format.
	recognised bool
}

func newParser(selectors []exposition.Selector) *parser {
	p := &parser{selectors: selectors, text: expfmt.NewTextParser(model.UTF8Validation)}
	// A TYPE line, if there is one, has the last word.
	p.series, p.counter = map[uint64]float64{}, strings.HasSuffix(selectors[0].PlainName(), "_total")
	for _, s := range selectors {
		p.names = append(p.names, []byte(s.PlainName()))
	}
	return p
}

func (p *parser) addLine(line []byte) error {
	if declaration, ok := bytes.CutPrefix(line, []byte("# TYPE ")); ok {
		p.addType(declaration)
	}
	if len(line) == 0 || line[0] == '#' || p.recognised && !p.mayMatch(line) {
		return nil
	}
	labels, value, ok := exposition.ParseSample(&p.text, line)
	switch p.recognised = true; {
	case !ok:
		return errFormat
	case !slices.ContainsFunc(p.selectors, func(s exposition.Selector) bool { return s.Matches(labels) }):
		return nil
	case math.IsNaN(value) || math.IsInf(value, 0):
		return fmt.Errorf("its value is %v, which is not a measurement", value)
	case len(p.series) == maxSeries:
		return fmt.Errorf("more than %d of its series match; add label matchers to metric", maxSeries)
	}
	p.series[model.LabelsToSignature(labels)] = value
	return nil
}

// mayMatch reports whether a sample's line has one of the names. A name in quotes is anywhere among the labels.
func (p *parser) mayMatch(line []byte) bool {
	return slices.ContainsFunc(p.names, func(name []byte) bool {
		return bytes.HasPrefix(line, name) || line[0] == '{' && bytes.Contains(line, name)
	})
}

// addType reads "NAME TYPE". The count, sum and buckets of a histogram or summary are counters too.
func (p *parser) addType(declaration []byte) {
	family, kind, _ := bytes.Cut(declaration, []byte(" "))
	suffix, ok := bytes.CutPrefix(p.names[0], family)
	if !ok {
		return
	}
	switch string(kind) {
	case "gauge":
		p.counter = p.counter && len(suffix) > 0
	case "counter":
		p.counter = p.counter || len(suffix) == 0
	case "histogram", "summary":
		p.counter = p.counter || slices.Contains([]string{"_count", "_sum", "_bucket"}, string(suffix))
	}
}
