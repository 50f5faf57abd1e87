package improve

import (
	"strings"
	"testing"
)

func TestApply(t *testing.T) {
	const body = "Read first.\nThen act. Then stop.\n"
	for reply, want := range map[string]string{
		"Sure!\n<append>\nCheck.\n</append>":                           "d|" + body + "\nCheck.\n",
		"<replace><old>Read first.</old>\n<new>Look.</new></replace>":  "d|Look.\nThen act. Then stop.\n",
		"<replace><old>Read first.</old><new></new></replace>":         "d|\nThen act. Then stop.\n",
		"<DESCRIPTION>a\nb</DESCRIPTION>":                              "a b|" + body,
		"I would add a check.":                                         "",
		"<append>x</append><old>missing</old><new>y</new>":             "",
		"<old>Then</old><new>which of the two?</new>":                  "",
		"<append>" + strings.Repeat("x", maxGrowthBytes) + "</append>": "",
	} {
		description, got, ok := apply(reply, "d", body)
		if ok != (want != "") || ok && description+"|"+got != want {
			t.Errorf("%.60q gives %v %q", reply, ok, description+"|"+got)
		}
	}
}

func FuzzApply(f *testing.F) {
	f.Add("<old>a</old><new>bb</new><append>c</append>", "a")
	f.Fuzz(func(t *testing.T, reply, body string) {
		if description, got, ok := apply(reply, "d", body); ok && (len(got) > len(body)+maxGrowthBytes || description == "" || strings.Contains(description, "\n")) {
			t.Fatalf("got %q and %d bytes", description, len(got))
		}
	})
}
