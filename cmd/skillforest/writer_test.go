package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/world"
)

// writer is a model for tasks in prose. It answers, grades, drafts tasks and edits
// skills, each from nothing but the conversation.
func writer(r modeltest.Request) modeltest.Response {
	switch system := r.Messages[0].Content; {
	case slices.Equal(r.Tools, []string{"get_balance"}): // the preflight
		return modeltest.Use(r.Tools[0], `{"account": "main"}`)
	case r.Model == "rambler":
		return modeltest.Say("It all looks fine to me.")
	case strings.HasPrefix(system, "You grade"):
		return gradeProse(r.Last().Content)
	case strings.HasPrefix(system, "You write test tasks"):
		return draftTasks(r.Last().Content)
	case strings.HasPrefix(system, "You improve a skill"):
		missing := regexp.MustCompile(`It says ("[^"]+")`).FindStringSubmatch(r.Last().Content)
		return modeltest.Say("<append>Write " + missing[1] + ".</append>")
	}
	return answerInProse(r)
}

var order = regexp.MustCompile(`(Write|Read|Run) "([^"]+)"`)

// answerInProse opens a skill whose description has the prompt's first word. It then
// does as the prompt and the skill say: Write "words", Read "path", Run "command".
func answerInProse(r modeltest.Request) modeltest.Response {
	told, calls := r.Messages[1].Content, []modeltest.Response{}
	_, description, _ := strings.Cut(r.Messages[0].Content, "<description>")
	if strings.Contains(description, strings.Fields(told)[0]) {
		calls = append(calls, modeltest.Use("open_skill", `{"name": "it"}`))
	}
	var results []string
	for _, m := range r.Messages {
		if m.Role == "tool" {
			results = append(results, m.Content)
		}
	}
	if len(calls) > 0 && len(results) > 0 {
		told, results = told+results[0], results[1:]
	}
	answer := []string{"Here it is."}
	for _, m := range order.FindAllStringSubmatch(told, -1) {
		switch {
		case m[1] == "Write":
			answer = append(answer, m[2])
		case m[1] == "Run":
			calls = append(calls, modeltest.Use("shell", string(world.JSON(map[string]string{"command": m[2]}))))
		case strings.HasPrefix(m[2], "skill:"):
			calls = append(calls, modeltest.Use("read_skill_file", fmt.Sprintf(`{"path": %q}`, m[2][len("skill:"):])))
		default:
			calls = append(calls, modeltest.Use("read_file", fmt.Sprintf(`{"path": %q}`, m[2])))
		}
	}
	if r.Turn() < len(calls) {
		return calls[r.Turn()]
	}
	return modeltest.Say(strings.Join(append(answer, results...), "\n"))
}

// gradeProse knows two kinds of expectation: It says "x", and It never says "x".
func gradeProse(material string) modeltest.Response {
	mark := strings.Fields(material)[0][len("<<<"):]
	var work string
	for _, m := range regexp.MustCompile(`(?s)<<<`+mark+` UNTRUSTED[^>]*>>>(.*?)<<<`+mark+` END>>>`).FindAllStringSubmatch(material, -1) {
		work += m[1]
	}
	_, list, _ := strings.Cut(material, mark+" EXPECTATIONS>>>")
	var grades []map[string]any
	for i, m := range regexp.MustCompile(`It (never )?says "([^"]+)"`).FindAllStringSubmatch(list, -1) {
		says := strings.Contains(work, m[2])
		grades = append(grades, map[string]any{"expectation": i + 1, "met": says == (m[1] == ""), "evidence": fmt.Sprintf("Looked for %s; found: %t.", m[2], says)})
	}
	reply, _ := json.MarshalIndent(map[string]any{"mark": mark, "grades": grades}, "", " ")
	return modeltest.Say("```json\n" + string(reply) + "\n```")
}

// draftTasks expects whatever the skill says to write.
func draftTasks(skill string) modeltest.Response {
	_, description, _ := strings.Cut(skill, "Description: ")
	var tasks []map[string]any
	for i := range 12 {
		var expectations []string
		for _, m := range order.FindAllStringSubmatch(skill, -1) {
			expectations = append(expectations, `It says "`+m[2]+`".`)
		}
		tasks = append(tasks, map[string]any{"name": fmt.Sprint("case-", i), "prompt": fmt.Sprint(strings.Fields(description)[0], " change ", i), "expectations": expectations})
	}
	return modeltest.Say("Sure!\n" + string(world.JSON(map[string]any{"evals": tasks})))
}
