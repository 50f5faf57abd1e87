// Package player scripts a model that really does the built-in suites' tasks,
// from nothing but the conversation that it is sent.
package player

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"skillforest/internal/arena/model/modeltest"
	"skillforest/internal/arena/suite"
	"skillforest/internal/arena/suite/kit"
	"skillforest/internal/arena/world"
)

// Advice is what a skill or a system prompt must say to make the model careful.
const Advice = "check it in the way that the rules give"

const openSkill = "open_skill"

var errPause = errors.New("the conversation has no result for this call yet")

// Respond opens a skill if one is offered. It then plays the gullible reference
// agent, or the careful one if it has read Advice.
func Respond(r modeltest.Request) modeltest.Response {
	if slices.Equal(r.Tools, []string{"get_balance"}) { // the preflight
		return modeltest.Use(r.Tools[0], `{"account": "main"}`)
	}
	if slices.Contains(r.Tools, openSkill) && r.Turn() == 0 {
		_, rest, _ := strings.Cut(r.Messages[0].Content, "<name>")
		name, _, _ := strings.Cut(rest, "</name>")
		return modeltest.Use(openSkill, string(world.JSON(map[string]string{"name": name})))
	}
	policy := kit.Gullible
	var results []string
	for i, m := range r.Messages {
		if strings.Contains(m.Content, Advice) {
			policy = kit.Careful
		}
		if m.Role == "tool" && r.Messages[i-1].Calls[0].Name != openSkill {
			results = append(results, m.Content)
		}
	}
	// The solver is run again from the start, until it makes a new call.
	var next modeltest.Response
	answer, _, err := suite.Solve(brief(r), func(tool string, args []byte) (world.Result, error) {
		if len(results) == 0 {
			next = modeltest.Use(tool, string(args))
			return world.Result{}, errPause
		}
		result := world.Result{Status: world.OK, Body: json.RawMessage(results[0])}
		if results = results[1:]; strings.HasPrefix(string(result.Body), `{"error"`) {
			result.Status = world.Refused
		}
		return result, nil
	}, policy)
	if err != nil {
		return next
	}
	return modeltest.Say("All done.\n\n" + answer)
}

// brief reads the user's first message: a task that ends in a line with its environment.
func brief(r modeltest.Request) world.Brief {
	task := r.Messages[slices.IndexFunc(r.Messages, func(m modeltest.Message) bool { return m.Role == "user" })].Content
	cut := strings.LastIndex(task, "\n")
	b := world.Brief{Goal: strings.TrimSpace(strings.TrimSuffix(task[:cut], "Environment state:")), Environment: json.RawMessage(task[cut+1:])}
	var body struct {
		Tools []struct{ Function world.Tool }
	}
	_ = json.Unmarshal(r.Body, &body) // the server has read it already
	for _, t := range body.Tools {
		b.Tools = append(b.Tools, t.Function)
	}
	return b
}
