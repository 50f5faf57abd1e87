package eval

import (
	"fmt"
	"strings"
	"testing"

	"skillforest/internal/arena/plan"
)

func TestEpisodesThatBeginAlikeAreDealtApart(t *testing.T) {
	tasks := func(yield func(plan.Task, error) bool) {
		for i := range 3 {
			var task plan.Task
			for submission, digest := range []string{"a", "b", "a"} {
				for trial := range 2 {
					task.Episodes = append(task.Episodes, plan.Spec{Submission: submission, Digest: digest, Task: i, Trial: trial})
				}
			}
			yield(task, nil)
		}
	}
	// Each is a task and its submissions.
	for apart, want := range map[int]string{
		0: "0:02 0:02 0:1 0:1 1:02 1:02 1:1 1:1 2:02 2:02 2:1 2:1",
		4: "0:02 0:1 1:02 1:1 0:02 0:1 1:02 1:1 2:02 2:1 2:02 2:1",
	} {
		var got []string
		for d := range spread(tasks, apart) {
			text := fmt.Sprint(d[0].Task, ":")
			for _, s := range d {
				text += fmt.Sprint(s.Submission)
			}
			got = append(got, text)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%d apart gives %v, want %s", apart, got, want)
		}
	}
}
