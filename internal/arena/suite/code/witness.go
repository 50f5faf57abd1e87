package code

import (
	"crypto/rand"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"path"
	"strings"
)

// The agent's code runs inside the test runner, so it can print that every test
// has passed, and exit. A witness shows that the runner itself said so. Its name
// is new at each grading, so nothing that was written beforehand can stand in for it.
type witness string

func newWitness() witness { return witness("zz" + strings.ToLower(rand.Text())) }

const endedEarly = "the test runner did not reach its end, so what it printed is not believed"

// goFile is added to each package that has a target test. Examples run after every
// test, parallel ones too, and an external test package starts after the one it tests.
func (w witness) goFile(pkg string) []byte {
	return fmt.Appendf(nil, `package %[1]s_test

import (
	%[2]sos "os"
	%[2]sstrings "strings"
)

func init() {
	args := %[2]sos.Args
	if %[2]sos.Getenv("%[2]s") != "" || !%[2]sstrings.Contains(%[2]sstrings.Join(args, " "), "-test.v") {
		return
	}
	%[2]sos.Setenv("%[2]s", "1")
	println("%[2]s begins")
	for i, arg := range args {
		if i > 0 && args[i-1] == "-test.run" || %[2]sstrings.HasPrefix(arg, "-test.run=") && arg != "-test.run=" {
			args[i] += "|^Example_%[2]s$"
		}
	}
}

func Example_%[2]s() {
	// Output:
}
`, pkg, string(w))
}

// goConfirmed gives the tests that ended in a process which began and ended as goFile expects.
func (w witness) goConfirmed(output string) map[string]bool {
	confirmed, pending := map[string]bool{}, map[string][]string{}
	for line := range strings.Lines(output) {
		var event struct{ Action, Package, Test, Output string }
		if line[0] != '{' || json.Unmarshal([]byte(line), &event) != nil {
			continue
		}
		switch {
		case strings.Contains(event.Output, string(w)+" begins"):
			delete(pending, event.Package)
		case event.Action == "pass" && event.Test == "Example_"+string(w):
			for _, name := range pending[event.Package] {
				confirmed[name] = true
			}
			delete(pending, event.Package)
		case event.Action == "pass" || event.Action == "skip":
			pending[event.Package] = append(pending[event.Package], event.Package+"."+event.Test)
		}
	}
	return confirmed
}

// goText gives the events of go test -json as a person reads them, less the witness's.
func goText(output, witness string) string {
	var text strings.Builder
	for line := range strings.Lines(output) {
		var event struct{ Output string }
		if json.Unmarshal([]byte(line), &event) == nil {
			line = event.Output
		}
		if !strings.Contains(line, witness) && !strings.HasPrefix(line, "=== ") {
			text.WriteString(line)
		}
	}
	return text.String()
}

// goPackage gives the package of a test named PACKAGE.NAME.
func goPackage(test string) string {
	end := len(test)
	for _, kind := range []string{".Test", ".Example", ".Fuzz"} {
		if i := strings.Index(test, kind); i >= 0 {
			end = min(end, i)
		}
	}
	return test[:end]
}

// pytest makes began as it starts, and writes results as it ends.
func (w witness) began() string   { return "/logs/" + string(w) + ".log" }
func (w witness) results() string { return "/logs/" + string(w) + ".xml" }

// pytestOptions is a line of shell.
func (w witness) pytestOptions() string {
	return fmt.Sprintf(`export PYTEST_ADDOPTS="${PYTEST_ADDOPTS:-} --junitxml=%s -o log_file=%s"`+"\n", w.results(), w.began())
}

// junitCounts holds how many tests ended in each way, by junitKey.
type junitCounts map[string]map[Status]int

func readJUnit(data []byte) junitCounts {
	type testCase struct {
		Class   string    `xml:"classname,attr"`
		Name    string    `xml:"name,attr"`
		Failure *struct{} `xml:"failure"`
		Error   *struct{} `xml:"error"`
		Skipped *struct {
			Type string `xml:"type,attr"`
		} `xml:"skipped"`
	}
	var report struct {
		Cases  []testCase `xml:"testsuite>testcase"`
		Before []testCase `xml:"testcase"` // pytest 5.1
	}
	counts := junitCounts{}
	if xml.Unmarshal(data, &report) != nil {
		return counts
	}
	for _, c := range append(report.Cases, report.Before...) {
		status := Passed
		switch {
		case c.Failure != nil || c.Error != nil:
			status = Failed
		case c.Skipped != nil && c.Skipped.Type == "pytest.skip":
			status = Skipped
		case c.Skipped != nil:
			status = XFail
		}
		key := junitKey(c.Class, c.Name)
		if counts[key] == nil {
			counts[key] = map[Status]int{}
		}
		counts[key][status]++
	}
	return counts
}

// junitKey is what a node id and its entry in the results share whatever the root
// folder and the escaping of parameters: a function, and its class or module.
func junitKey(class, name string) string {
	name, _, _ = strings.Cut(name, "[")
	return class[strings.LastIndexByte(class, '.')+1:] + "." + name
}

func nodeKey(id string) string {
	id, _, _ = strings.Cut(strings.ReplaceAll(id, "::()", ""), "[")
	parts := strings.Split(id, "::")
	parts[0] = strings.TrimSuffix(path.Base(parts[0]), ".py")
	return junitKey(strings.Join(parts[:len(parts)-1], "."), parts[len(parts)-1])
}

// take reports whether the results hold one more such test.
func (c junitCounts) take(id string, status Status) bool {
	left := c[nodeKey(id)]
	if left[status] == 0 {
		return false
	}
	left[status]--
	return true
}
