package data

import (
	"fmt"
	"strings"
	"testing"

	"skillforest/internal/arena/trace"
	"skillforest/internal/arena/world"
	"skillforest/internal/store"
)

func TestWhatARoundKeptIsReadByItsFormat(t *testing.T) {
	dir, spent := store.Folder(t.TempDir()), trace.Tokens{Prompt: 7, Completion: 2}
	for format, want := range map[int]string{1: fmt.Sprintln(spent, nil), 2: "upgrade"} {
		if err := dir.Save(t.Context(), spentFile, world.JSON(spending{format, spent})); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintln(once(t.Context(), dir, spentFile, func() (trace.Tokens, error) { return trace.Tokens{}, nil })); !strings.Contains(got, want) {
			t.Errorf("format %d gives %s", format, got)
		}
	}
}
